#pragma once

#include <map>
#include <vector>

#include "engine/lower/kernel.h"
#include "engine/lower/launch_shape.h"

namespace fusestep {

/// One tensor's place in the loops.
struct Position {
  std::map<AxisId, Index> indices;  ///< Of its axes, from the loops back to the root.

  /// Where the element exists: parallel axes that are shorter than the launch, splits that may not divide,
  /// and resizes that the tensor follows. Testing the logical axes alone would not do: split 10 by 4 and the
  /// 4 by 3, and (0, 4) and (1, 0) are both element 4.
  std::vector<Condition> bounds;
  std::vector<Condition> bounds_of_term;  ///< Those among them that are about a reduction axis.
  std::vector<Condition> inside_operand;  ///< Where a pad takes its operand and not its fill.

  /// For promoted broadcasts, along which the same value comes by again and again: the first time.
  std::vector<Condition> first_repeat;
  std::vector<Condition> first_repeat_of_term;  ///< Those that a reduction would otherwise count.
};

/// Turns loop variables into addresses. Indices run backwards through a tensor's own transforms, across the
/// root map to an operand, and forwards through the operand's transforms to its buffer.
class Indexer {
 public:
  Indexer(const LoopModel& model, const LaunchShape& launch, const std::map<TensorId, Buffer>& buffers,
          IndexAlgebra& algebra)
      : model_(model), graph_(model.graph), launch_(launch), buffers_(buffers), algebra_(algebra) {}

  /// `loops` has an index for each of the tensor's loop axes.
  Position locate(TensorId tensor, const std::vector<Index>& loops);

  Access own_element(TensorId tensor, const Position& position);
  Access operand_element(TensorId consumer, int slot, const Position& position);

  /// The offset in a global tensor, given an index for each dimension.
  Index global_offset(TensorId tensor, const std::vector<Index>& indices);

  Index launch_index(ParallelType type) { return algebra_.launch_index(type, launch_extent(type)); }
  Index launch_extent(ParallelType type) { return algebra_.size(launch_.extent(type)); }

  /// Numbers the threads or blocks that differ in `members` of `all`, and the teams that they form.
  Team team(const std::array<ParallelType, 3>& all, const std::vector<ParallelType>& members);

 private:
  Index extent(AxisId axis) { return algebra_.size(model_.sharing.extent(axis)); }
  void run_backward(TransformId id, Position& position);
  void add_bounds(TensorId tensor, const std::vector<TransformId>& transforms, Position& position);
  std::vector<Index> run_forward(const Transform& transform, const std::vector<Index>& inputs);
  Access buffer_element(TensorId tensor, const std::map<AxisId, Index>& indices);

  const LoopModel& model_;
  const Graph& graph_;
  const LaunchShape& launch_;
  const std::map<TensorId, Buffer>& buffers_;
  IndexAlgebra& algebra_;
};

}  // namespace fusestep
