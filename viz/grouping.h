#pragma once

#include <limits>
#include <vector>

#include "engine/pipeline/compile.h"

namespace fusestep::viz {

/// The segmenter's groups as they stood after any step, in logarithmic time and in either direction.
///
/// It is a union-find that never shortens a path and dates each link, so a lookup simply stops at the first
/// link that is younger than the step. Ids are those of `Segmentation::graph`.
class GroupHistory {
 public:
  struct Join {
    TensorId first;
    TensorId second;
    int step = 0;
  };

  /// The compilation must have a segmentation.
  explicit GroupHistory(const Compilation& compilation);

  /// The op that stands for the group. Of two groups that merge, the larger keeps its leader.
  [[nodiscard]] TensorId leader(TensorId op, int step) const;

  /// The first step of segmentation, before which there are no groups, and the last.
  [[nodiscard]] int first_step() const { return first_step_; }
  [[nodiscard]] int last_step() const { return last_step_; }

  /// The step from which a group counts as this segment.
  [[nodiscard]] int final_step(int segment) const { return final_steps_.at(segment); }

  /// The accepted merges, in order.
  [[nodiscard]] const std::vector<Join>& joins() const { return joins_; }

 private:
  struct Link {
    TensorId parent;
    int step = std::numeric_limits<int>::max();
    int ops = 1;  // Below it, itself included.
  };

  void link(TensorId first, TensorId second, int step);
  void take_in(const GroupEvent& event, int step, const Segmentation& segmentation);

  IdVector<TensorId, Link> links_;
  std::vector<Join> joins_;
  std::vector<int> final_steps_;
  int first_step_ = -1;
  int last_step_ = -1;
};

}  // namespace fusestep::viz
