#include "app/window/step_tree.h"

#include "engine/support/containers.h"
#include "viz/timeline.h"

namespace fusestep::window {

void StepTree::reset(const Trace& trace) {
  trace_ = &trace;
  open_.clear();
  search_.reset();
  rows_.reset();
}

const std::vector<int>& StepTree::rows() const {
  if (rows_) return *rows_;
  if (filter_.active()) {
    if (!search_) search_.emplace(*trace_);
    return rows_.emplace(search_->matches(filter_));
  }
  rows_.emplace();
  for (int step = 0; step < length(trace_->steps()); ++step) {
    rows_->push_back(step);
    if (!is_open(step)) step = viz::last_part(*trace_, step);
  }
  return *rows_;
}

int StepTree::neighbour(int step, int distance) const {
  const std::vector<int>& listed = rows();
  if (listed.empty()) return step;
  // `step` itself may not be listed.
  const auto from = distance > 0 ? std::ranges::upper_bound(listed, step) - listed.begin() - 1
                                 : std::ranges::lower_bound(listed, step) - listed.begin();
  return listed[std::clamp(static_cast<int>(from) + distance, 0, length(listed) - 1)];
}

void StepTree::toggle(int step) {
  if (open_.erase(step) == 0) open_.insert(step);
  rows_.reset();
}

void StepTree::reveal(int step) {
  if (step < 0) return;
  for (int parent = trace_->steps()[step].parent; parent >= 0; parent = trace_->steps()[parent].parent) {
    if (open_.insert(parent).second && !filter_.active()) rows_.reset();
  }
}

void StepTree::set_filter(viz::StepFilter filter) {
  if (filter == filter_) return;
  filter_ = std::move(filter);
  rows_.reset();
}

}  // namespace fusestep::window
