#include "app/window/step_tree.h"

#include "engine/support/containers.h"
#include "viz/timeline.h"

namespace fusestep::window {

std::vector<int> StepTree::visible(const Trace& trace) const {
  std::vector<int> rows;
  for (int step = 0; step < length(trace.steps()); ++step) {
    rows.push_back(step);
    if (!open.contains(step)) step = viz::last_part(trace, step);
  }
  return rows;
}

int StepTree::neighbour(const Trace& trace, int step, int rows) const {
  const std::vector<int> shown = visible(trace);
  if (shown.empty()) return step;
  const auto row = std::ranges::upper_bound(shown, step) - shown.begin() - 1;
  return shown[std::clamp(static_cast<int>(row) + rows, 0, length(shown) - 1)];
}

void StepTree::reveal(const Trace& trace, int step) {
  if (step < 0) return;
  for (int parent = trace.steps()[step].parent; parent >= 0; parent = trace.steps()[parent].parent) {
    open.insert(parent);
  }
}

}  // namespace fusestep::window
