#pragma once

#include <array>
#include <vector>

#include "engine/transform/loop_tree.h"

namespace fusestep {

/// Who computes the element that a thread reads.
enum class Crossing : std::uint8_t { None, Threads, Blocks };

struct Visibility {
  Crossing crossing = Crossing::None;
  LoopAxis axis;  ///< The producer's axis along which the reader differs.
};

/// A schedule's loops as the kernel will run them: shared, promoted and ordered. Every later part of lowering
/// takes its extents from here.
class LoopModel {
 public:
  explicit LoopModel(const Graph& scheduled);

  const Graph& graph;
  Dataflow flow;
  LoopSharing sharing;
  std::vector<LoopNode> tree;

  /// Whether the tensor's values along this axis are spread over threads or blocks.
  [[nodiscard]] bool is_parallel(LoopAxis loop) const;

  /// The consumer's axis that always has the index of the producer's `axis`; invalid if there is none.
  [[nodiscard]] AxisId coinciding(TensorId consumer, int slot, AxisId axis) const;

  /// The widest crossing between the producer and a consumer of it.
  [[nodiscard]] Visibility visibility(TensorId producer, TensorId consumer) const;

  /// The loops that the tensor's buffer spans, as indices. Registers span the serial loops inside the
  /// compute-at position. Memory that a block shares also spans the thread axes, on either side of it.
  [[nodiscard]] std::vector<int> buffer_loops(TensorId tensor) const;

  /// The trip count; 1 for a loop that holds only broadcasts.
  [[nodiscard]] Scalar extent(const LoopNode& loop) const;

 private:
  void promote_parallel_axes();
};

}  // namespace fusestep
