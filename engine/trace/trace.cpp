#include "engine/trace/trace.h"

#include <array>

#include "engine/support/containers.h"
#include "engine/support/monitor.h"

namespace fusestep {

std::string_view name_of(Stage stage) {
  constexpr std::array kNames = {"graph", "concrete", "segment", "schedule", "replay", "lower"};
  return kNames.at(static_cast<size_t>(stage));
}

std::string_view name_of(Outcome outcome) {
  constexpr std::array kNames = {"done", "skipped", "refused", "failed"};
  return kNames.at(static_cast<size_t>(outcome));
}

std::string_view name_of(Objection::Kind kind) {
  constexpr std::array kNames = {"not-its-kind",
                                 "cycle",
                                 "different-reductions",
                                 "no-reference",
                                 "tied-axes",
                                 "conflicting-views",
                                 "buffer-too-large",
                                 "too-many-tensors",
                                 "computed-table",
                                 "stands-alone",
                                 "in-place-hazard",
                                 "requested-cut",
                                 "no-gain"};
  return kNames.at(static_cast<size_t>(kind));
}

Subject subject(const Graph& graph, TensorId tensor) {
  return {.name = graph[tensor].name, .tensor = tensor, .origin = graph[tensor].origin};
}

int Trace::add(Step step) {
  throw_if_stopped(stop_);
  step.parent = parent_;
  step.segment = segment_;
  if (!step.position.known()) step.position = position_;
  if (parent_ >= 0) {
    step.depth = steps_[parent_].depth + 1;
    if (!step.position.known()) step.position = steps_[parent_].position;
  }
  steps_.push_back(std::move(step));
  return length(steps_) - 1;
}

void Trace::append(Trace later) {
  const int first = length(steps_);
  for (Step& step : later.steps_) {
    if (step.parent >= 0) step.parent += first;
    steps_.push_back(std::move(step));
  }
  segment_ = later.segment_;
}

}  // namespace fusestep
