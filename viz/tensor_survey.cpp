#include "viz/tensor_survey.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/support/error.h"

namespace fusestep::viz {
namespace {

constexpr int kBins = 48;
constexpr size_t kMostListed = size_t{1} << 24;
constexpr std::int64_t kElementsBetweenReports = 1 << 16;

template <typename Visit>
void for_each_element(const TensorValues& tensor, const std::function<void(double)>& report,
                      const Visit& visit) {
  SlotWalk values(*tensor.values);
  SlotWalk expected(tensor.expected ? tensor.expected->value : *tensor.values);
  for (std::int64_t position = 0, count = tensor.values->count(); position < count; ++position) {
    if (position % kElementsBetweenReports == 0) report(double(position) / double(count));
    visit(position, element_at(tensor, {position, values.next(), expected.next()}));
  }
}

void add(ElementList& list, std::int64_t position) {
  ++list.count;
  if (list.positions.size() < kMostListed) list.positions.push_back(position);
}

void add(LayerStatistics& statistics, double value) {
  if (!std::isfinite(value)) {
    ++(std::isnan(value) ? statistics.nans : statistics.infinities);
    return;
  }
  ValueRange& range = statistics.range;
  if (statistics.finite++ == 0) range = {value, value};
  range = {std::min(range.low, value), std::max(range.high, value)};
}

void lay_out_bins(LayerStatistics& statistics, bool whole_numbers) {
  const auto [low, high] = statistics.range;
  const bool few = whole_numbers && high - low < kBins;
  statistics.binned = few ? ValueRange{low - 0.5, high + 0.5} : statistics.range;
  if (statistics.finite > 0) statistics.bins.resize(few || low == high ? size_t(high - low) + 1 : kBins);
}

void add_to_bin(LayerStatistics& statistics, double value) {
  if (!std::isfinite(value)) return;
  const size_t bins = statistics.bins.size();
  ++statistics.bins[std::min(size_t(statistics.binned.share_of(value) * double(bins)), bins - 1)];
  statistics.mean += value / double(statistics.finite);
}

/// Orders elements from the best to the worst.
std::pair<bool, double> badness(const Element& element) {
  if (std::isfinite(element.difference)) return {element.wrong, std::abs(element.difference)};
  return {element.wrong, element.wrong ? std::numeric_limits<double>::infinity() : 0};
}

}  // namespace

double ValueRange::share_of(double value) const {
  const double half_width = high / 2 - low / 2;  // The whole may overflow.
  return half_width > 0 ? std::clamp((value / 2 - low / 2) / half_width, 0.0, 1.0) : 0.5;
}

double ValueRange::at(double share) const { return std::lerp(low, high, share); }

std::int64_t ElementList::after(std::optional<std::int64_t> position) const {
  const auto next = std::ranges::upper_bound(positions, position.value_or(-1));
  return next == positions.end() ? positions.at(0) : *next;
}

std::int64_t ElementList::before(std::optional<std::int64_t> position) const {
  const auto next = std::ranges::lower_bound(positions, position.value_or(0));
  return next == positions.begin() ? positions.at(positions.size() - 1) : *std::prev(next);
}

TensorSurvey survey_tensor(TensorValues tensor, const std::stop_token& stop,
                           const std::function<void(double)>& progress) {
  TensorSurvey survey{std::move(tensor)};
  const std::vector<Layer> layers = layers_of(survey.tensor);
  int pass = 0;
  const auto report = [&](double done) {
    if (stop.stop_requested()) throw fault("the survey was stopped");
    if (progress) progress((pass + done) / 2);
  };

  std::pair<bool, double> worst{false, 0};
  for_each_element(survey.tensor, report, [&](std::int64_t position, const Element& element) {
    for (const Layer layer : layers) add(survey.statistics.of(layer), as_double(element.number(layer)));
    if (element.wrong) add(survey.wrong, position);
    if (!std::isfinite(as_double(element.value))) add(survey.not_finite, position);
    if (badness(element) <= worst) return;
    worst = badness(element);
    survey.worst = position;
  });

  ++pass;
  for (const Layer layer : layers)
    lay_out_bins(survey.statistics.of(layer), !is_floating(survey.tensor.values->type));
  for_each_element(survey.tensor, report, [&](std::int64_t, const Element& element) {
    for (const Layer layer : layers)
      add_to_bin(survey.statistics.of(layer), as_double(element.number(layer)));
  });
  return survey;
}

}  // namespace fusestep::viz
