#include "engine/reference/rounding_error.h"

#include <optional>

namespace fusestep::reference {
namespace {

/// Wider than Double, so that the reference's own rounding does not count.
using Wide = long double;

double magnitude(const Real& term) { return std::max(std::abs(term.low), std::abs(term.high)); }

/// The sum if a term is NaN, infinite or open.
std::optional<Real> exceptional_sum(std::span<const Real> terms, double value) {
  double certain = 0;
  bool may_be_infinite = false;
  for (const Real& term : terms) {
    if (std::isfinite(term.low) && std::isfinite(term.high)) continue;
    if (term.is_certain()) certain += term.value;
    may_be_infinite |= !term.is_certain();
  }
  if (may_be_infinite && !std::isnan(certain)) return Real::anything(value);
  if (certain != 0) return Real::exactly(certain);
  return std::nullopt;
}

/// The worst error, relative to the magnitudes so far, that adding one term after another shows at any point.
/// It is far above a random walk's where one value repeats, since each addition then rounds the same way.
double serial_drift(std::span<const Real> terms, Precision precision) {
  // In a longer run the rounding swallows whole terms, which no right kernel lets happen.
  constexpr size_t kLongestRun = size_t{1} << 20;
  double rounded = 0;
  Wide exact = 0;
  double magnitudes = 0;
  double drift = 0;
  for (const Real& term : terms.first(std::min(terms.size(), kLongestRun))) {
    rounded = precision.round(rounded + term.value);
    exact += term.value;
    magnitudes += std::abs(term.value);
    const auto error = static_cast<double>(std::abs(rounded - exact));
    if (error > drift * magnitudes) drift = error / magnitudes;
  }
  return drift;
}

double summation_error(std::span<const Real> terms, Precision precision) {
  double positive = 0;
  double negative = 0;
  double largest = 0;
  double nonzero = 0;
  bool whole = true;
  for (const Real& term : terms) {
    positive += std::max(term.high, 0.0);
    negative -= std::min(term.low, 0.0);
    largest = std::max(largest, magnitude(term));
    nonzero += magnitude(term) > 0 ? 1 : 0;
    whole = whole && term.is_certain() && term.value == std::trunc(term.value);
  }
  const double partial = std::max(positive, negative);  // No partial sum is larger, in any order.
  if (nonzero <= 1 || (whole && partial * precision.epsilon() <= 2)) return 0;
  if (partial > precision.largest()) return Real::kHighest;

  double absorbed = 0;  // The terms that vanish if they are added to the largest one.
  for (const Real& term : terms) {
    if (magnitude(term) < largest * precision.epsilon()) absorbed += magnitude(term);
  }
  const double rounding = partial * precision.epsilon() / 2;
  const double likely = (32 + 2 * std::sqrt(nonzero)) * rounding + absorbed +
                        2 * serial_drift(terms, precision) * (positive + negative);
  return std::min(nonzero * rounding, likely);
}

}  // namespace

Real bounded_sum(std::span<const Real> terms, Precision precision) {
  Wide value = 0;
  Wide low = 0;
  Wide high = 0;
  for (const Real& term : terms) {
    value += term.value;
    low += term.low;
    high += term.high;
  }
  const auto likely = static_cast<double>(value);
  if (const auto exceptional = exceptional_sum(terms, likely)) return precision.round(*exceptional);
  const double error = summation_error(terms, precision);
  return precision.round({likely, static_cast<double>(low - error), static_cast<double>(high + error)});
}

Real bounded_product(std::span<const Real> factors, Precision precision) {
  Wide value = 1;
  Wide spread = 1;  // The most by which the factors' own bounds can multiply the magnitude.
  Wide growth = 1;
  Wide shrinkage = 1;
  Wide ceiling = 1;
  bool exact = true;
  for (const Real& factor : factors) {
    value *= factor.value;
    const double doubt = std::max(factor.high - factor.value, factor.value - factor.low);
    if (factor.is_nan()) return factor;
    if (!factor.is_certain()) spread *= 1 + doubt / std::abs(factor.value);
    ceiling *= magnitude(factor);
    (magnitude(factor) > 1 ? growth : shrinkage) *= magnitude(factor);
    exact = exact && factor.is_certain() && factor.value == std::trunc(factor.value);
  }
  const auto likely = static_cast<double>(value);
  const bool underflows = shrinkage * precision.epsilon() < precision.smallest();
  if (growth > precision.largest()) {
    const bool always_overflows = shrinkage == 1 && spread < 1.5 && growth > 4 * Wide{precision.largest()};
    const bool certain_infinity = std::ranges::any_of(
        factors, [](const Real& factor) { return factor.is_certain() && std::isinf(factor.value); });
    if (always_overflows || (certain_infinity && !underflows && spread < 1.5)) {
      return precision.round(Real::exactly(likely));
    }
    return precision.round(Real::anything(likely));
  }
  if (ceiling == 0 || (exact && growth * precision.epsilon() <= 2)) return Real::exactly(likely);

  const auto count = static_cast<double>(factors.size());
  const Wide inherited = spread < 2 ? std::abs(value) * (spread - 1) : ceiling + std::abs(value);
  const Wide error = inherited + (count - 1) * precision.epsilon() * ceiling +
                     (underflows ? count * precision.smallest() * growth : 0);
  return precision.round({likely, static_cast<double>(value - error), static_cast<double>(value + error)});
}

}  // namespace fusestep::reference
