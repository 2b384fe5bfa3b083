#pragma once

#include <array>
#include <variant>
#include <vector>

#include "engine/ir/bindings.h"
#include "engine/trace/verdict.h"

namespace fusestep {

/// A matmul and the ops that can share its kernel. No list holds an input.
struct MatmulGroup {
  TensorId product;

  /// For each operand, the ops that only rearrange or convert it, from the operand back towards an input.
  std::array<std::vector<TensorId>, 2> prologues;

  std::vector<TensorId> epilogue;  ///< What follows the product element by element, producers first.
  std::vector<TensorId> extras;    ///< What else the epilogue needs, such as a bias; consumers first.
};

/// The group, or the reason why these ops are none.
std::variant<MatmulGroup, Objection> find_matmul_group(const Graph& graph);

/// The product's real axes, by the operands that vary along them. Each list is in logical order.
struct MatmulAxes {
  std::vector<AxisId> batch;               ///< Both.
  std::array<std::vector<AxisId>, 2> own;  ///< Only one: the rows, and the columns.
  std::vector<AxisId> summed;
};

MatmulAxes matmul_axes(const Graph& graph, TensorId product);

/// Whether, of the axes `other` and `summed` of the product, the second moves in smaller steps through the
/// input behind operand `slot`. The first may be invalid.
bool is_summed_axis_faster(const Graph& graph, TensorId product, int slot, AxisId other, AxisId summed,
                           GuardedSizes& sizes);

}  // namespace fusestep
