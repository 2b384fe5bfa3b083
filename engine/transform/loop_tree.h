#pragma once

#include <vector>

#include "engine/transform/loop_sharing.h"

namespace fusestep {

/// A loop and what is in it, or, with no axes, the place where one tensor is computed.
struct LoopNode {
  std::vector<TensorId> tensors;  ///< All that are computed in it, producers first.
  std::vector<AxisId> axes;       ///< This loop's axis in each of them.
  ParallelType parallel = ParallelType::Serial;
  std::vector<LoopNode> children;

  [[nodiscard]] bool is_loop() const { return !axes.empty(); }
};

/// Groups the tensors by their loop at each depth, and puts the groups in an order in which every value is
/// ready before it is read. Throws bad input if there is none, because a path leaves a loop and comes back
/// into it.
std::vector<LoopNode> build_loop_tree(const Graph& graph, const Dataflow& flow, const LoopSharing& sharing);

}  // namespace fusestep
