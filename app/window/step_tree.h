#pragma once

#include <optional>
#include <set>
#include <vector>

#include "engine/trace/trace.h"
#include "viz/step_filter.h"

namespace fusestep::window {

/// Which steps of a trace are listed: those whose ancestors are all open or, under a filter, all that match.
class StepTree {
 public:
  /// Closes every step and keeps the filter. `trace` must last until the next call.
  void reset(const Trace& trace);

  /// In order. They are worked out once for each change.
  [[nodiscard]] const std::vector<int>& rows() const;

  /// The listed step that lies `distance` rows further down than `step`, stopping at either end.
  [[nodiscard]] int neighbour(int step, int distance) const;

  [[nodiscard]] bool is_open(int step) const { return open_.contains(step); }
  void toggle(int step);

  /// Opens the ancestors of `step`.
  void reveal(int step);

  [[nodiscard]] const viz::StepFilter& filter() const { return filter_; }
  void set_filter(viz::StepFilter filter);

 private:
  const Trace* trace_ = nullptr;
  std::set<int> open_;
  viz::StepFilter filter_;
  mutable std::optional<viz::StepSearch> search_;
  mutable std::optional<std::vector<int>> rows_;
};

}  // namespace fusestep::window
