#include "engine/reference/rounding_error.h"

#include <vector>

namespace fusestep::reference {
namespace {

/// In a longer serial run the rounding swallows whole terms, which no right kernel lets happen.
constexpr double kLongestRun = 1 << 20;

double magnitude(const Real& term) { return std::max(std::abs(term.low), std::abs(term.high)); }

/// The worst error that the running mean shows when Welford's method takes the sample in order.
double drift_of_mean(std::span<const Real> sample, Precision precision) {
  double rounded = 0;
  Wide sum = 0;
  double count = 0;
  double drift = 0;
  for (const Real& each : sample) {
    if (++count > kLongestRun) break;
    rounded = precision.round(rounded + precision.round((each.value - rounded) / count));
    sum += each.value;
    drift = std::max(drift, static_cast<double>(std::abs(rounded - sum / count)));
  }
  return drift;
}

}  // namespace

void RunningSum::take(const Real& term) {
  value_ += term.value;
  low_ += term.low;
  high_ += term.high;
  if (!term.is_finite()) {
    if (term.is_certain()) not_finite_ += term.value;
    may_be_infinite_ |= !term.is_certain();
    return;
  }
  positive_ += std::max(term.high, 0.0);
  negative_ -= std::min(term.low, 0.0);
  nonzero_ += magnitude(term) > 0 ? 1 : 0;
  whole_ = whole_ && term.is_whole();
  if (nonzero_ > kLongestRun) return;
  // Where one value repeats, each addition rounds the same way, far above a random walk.
  serial_ = precision_.round(serial_ + term.value);
  const auto error = static_cast<double>(std::abs(serial_ - value_));
  if (error > drift_ * (positive_ + negative_)) drift_ = error / (positive_ + negative_);
}

double RunningSum::error(double absorbed) const {
  const double partial = std::max(positive_, negative_);  // No partial sum is larger, in any order.
  if (nonzero_ <= 1 || (whole_ && partial * precision_.epsilon() <= 2)) return 0;
  if (partial > precision_.largest()) return Real::kHighest;
  const double rounding = partial * precision_.epsilon() / 2;
  const double likely =
      likely_roundings(nonzero_) * rounding + absorbed + 2 * drift_ * (positive_ + negative_);
  return std::min(nonzero_ * rounding, likely);
}

Real RunningSum::result(double absorbed) const {
  const auto likely = static_cast<double>(value_);
  if (may_be_infinite_ && !std::isnan(not_finite_)) return precision_.round(Real::anything(likely));
  if (not_finite_ != 0) return Real::exactly(not_finite_);
  const double slack = error(absorbed);
  return precision_.round({likely, static_cast<double>(low_ - slack), static_cast<double>(high_ + slack)});
}

void RunningProduct::take(const Real& factor) {
  ++count_;
  value_ *= factor.value;
  has_nan_ |= factor.is_nan();
  has_infinity_ |= factor.is_certain() && std::isinf(factor.value);
  if (!factor.is_certain()) spread_ *= 1 + factor.doubt() / std::abs(factor.value);
  ceiling_ *= magnitude(factor);
  (magnitude(factor) > 1 ? growth_ : shrinkage_) *= magnitude(factor);
  whole_ = whole_ && factor.is_whole();
}

Real RunningProduct::result() const {
  if (has_nan_) return Real::exactly(std::numeric_limits<double>::quiet_NaN());
  const auto likely = static_cast<double>(value_);
  const bool underflows = shrinkage_ * precision_.epsilon() < precision_.smallest();
  if (growth_ > precision_.largest()) {
    const bool always_overflows = shrinkage_ == 1 && growth_ > 4 * Wide{precision_.largest()};
    const bool is_certain = spread_ < 1.5 && (always_overflows || (has_infinity_ && !underflows));
    return precision_.round(is_certain ? Real::exactly(likely) : Real::anything(likely));
  }
  if (ceiling_ == 0 || (whole_ && growth_ * precision_.epsilon() <= 2)) return Real::exactly(likely);

  const Wide inherited = spread_ < 2 ? std::abs(value_) * (spread_ - 1) : ceiling_ + std::abs(value_);
  const Wide error = inherited + (count_ - 1) * precision_.epsilon() * ceiling_ +
                     (underflows ? count_ * precision_.smallest() * growth_ : 0);
  return precision_.round({likely, static_cast<double>(value_ - error), static_cast<double>(value_ + error)});
}

Real bounded_sum(std::span<const Real> terms, Precision precision) {
  RunningSum sum(precision);
  double largest = 0;
  for (const Real& term : terms) {
    sum.take(term);
    largest = std::max(largest, magnitude(term));
  }
  double absorbed = 0;  // The terms that vanish if they are added to the largest one.
  for (const Real& term : terms) {
    if (magnitude(term) < largest * precision.epsilon()) absorbed += magnitude(term);
  }
  return sum.result(absorbed);
}

Real bounded_product(std::span<const Real> factors, Precision precision) {
  RunningProduct product(precision);
  for (const Real& factor : factors) product.take(factor);
  return product.result();
}

Real bounded_deviations(std::span<const Real> sample, Precision precision) {
  if (sample.empty()) return Real::exactly(0);
  if (std::ranges::any_of(sample, [](const Real& each) { return each.is_certain() && !each.is_finite(); }))
    return Real::exactly(std::numeric_limits<double>::quiet_NaN());
  const auto count = static_cast<double>(sample.size());
  std::vector<Real> terms;
  Wide sum = 0;
  double largest = 0;
  double doubts = 0;
  for (const Real& each : sample) {
    terms.push_back(Real::exactly(each.value));
    sum += each.value;
    largest = std::max(largest, magnitude(each));
    doubts += each.doubt() * each.doubt();
  }
  const double error_of_mean = bounded_sum(terms, precision).doubt() / count;
  for (Real& term : terms) {
    const Wide deviation = term.value - sum / count;
    term = Real::exactly(static_cast<double>(deviation * deviation));
  }
  const Real squares = bounded_sum(terms, precision);
  if (!((squares.high + doubts) * count <= precision.largest()) || !std::isfinite(error_of_mean))
    return Real::anything(squares.value);

  // The deviations are a projection of the sample, so their length moves by no more than the sample does.
  const double longest = std::sqrt(squares.high) + std::sqrt(doubts);
  const double shortest = std::max(std::sqrt(std::max(squares.low, 0.0)) - std::sqrt(doubts), 0.0);
  // A running mean errs once in each deviation. The mean of a first pass shifts them all alike, which
  // cancels.
  const double running =
      (4 + std::sqrt(count) / 4) * precision.epsilon() * largest + 2 * drift_of_mean(sample, precision);
  const double shift = running + error_of_mean;
  const double error = 2 * running * std::sqrt(count) * longest + count * shift * shift +
                       8 * precision.epsilon() * longest * longest +
                       (largest > 0 ? count * precision.smallest() : 0);
  return precision.round(
      {squares.value, std::max(shortest * shortest - error, 0.0), longest * longest + error});
}

}  // namespace fusestep::reference
