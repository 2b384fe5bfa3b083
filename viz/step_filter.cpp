#include "viz/step_filter.h"

#include "engine/support/containers.h"
#include "viz/text.h"

namespace fusestep::viz {
namespace {

/// Stands on both sides of a tensor's name, so that a search can ask for the whole name.
constexpr char kNameMark = '\n';

}  // namespace

bool is_about(const Step& step, std::string_view tensor) {
  return std::ranges::any_of(step.subjects, [&](const Subject& each) { return each.name == tensor; });
}

StepSearch::StepSearch(const Trace& trace) : trace_(&trace) {
  for (const Step& step : trace.steps()) {
    starts_.push_back(words_.size());
    words_.append(step.action).append(" ").append(step.reason) += kNameMark;
    for (const Subject& each : step.subjects) words_.append(each.name) += kNameMark;
  }
  starts_.push_back(words_.size());
  words_ = lower_case(std::move(words_));
}

std::string_view StepSearch::words_of(int step) const {
  return std::string_view(words_).substr(starts_[step], starts_[step + 1] - starts_[step]);
}

std::vector<int> StepSearch::matches(const StepFilter& filter) const {
  std::vector<std::string> wanted = search_words(filter.text);
  for (std::string& word : wanted) {
    std::string name = kNameMark + word + kNameMark;
    if (words_.find(name) != std::string::npos) word = std::move(name);
  }
  std::vector<int> found;
  for (int index = 0; index < length(trace_->steps()); ++index) {
    const Step& step = trace_->steps()[index];
    if (filter.stage && step.stage != filter.stage) continue;
    if (filter.outcome && step.outcome != filter.outcome) continue;
    if (!filter.tensor.empty() && !is_about(step, filter.tensor)) continue;
    if (has_all(words_of(index), wanted)) found.push_back(index);
  }
  return found;
}

}  // namespace fusestep::viz
