#pragma once

#include <set>
#include <vector>

#include "engine/trace/trace.h"

namespace fusestep::window {

/// Which steps of a trace show their parts.
struct StepTree {
  std::set<int> open;

  /// The steps whose ancestors are all open, in order.
  [[nodiscard]] std::vector<int> visible(const Trace& trace) const;

  /// The visible step that lies `rows` further down than `step`, stopping at either end.
  [[nodiscard]] int neighbour(const Trace& trace, int step, int rows) const;

  /// Opens the ancestors of `step`.
  void reveal(const Trace& trace, int step);
};

}  // namespace fusestep::window
