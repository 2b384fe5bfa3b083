#include "engine/ir/root_map.h"

#include "engine/support/containers.h"

namespace fusestep {

AxisPairs root_map(const Graph& graph, TensorId consumer, int slot) {
  const Op& op = graph[consumer].op;
  const std::vector<AxisId>& root = graph[consumer].root;
  const TensorId producer = std::get<TensorId>(op.operands[slot]);
  AxisPairs pairs;
  if (op.opaque) return pairs;
  if ((op.kind == OpKind::Gather && slot == 0) || (op.kind == OpKind::Scatter && slot > 0)) return pairs;
  pairs.reserve(graph[producer].logical.size());
  for (int dim = -1; const AxisId axis : graph[producer].logical) {
    if (graph[axis].is_reduction()) continue;
    ++dim;
    if (op.kind == OpKind::Broadcast) {
      pairs.emplace_back(axis, root[op.dims[dim]]);
    } else if (op.kind == OpKind::Squeeze || op.kind == OpKind::Reshape) {
      if (!contains(op.dims, dim)) pairs.emplace_back(axis, root[pairs.size()]);
    } else if (!op.works_on_rows() || dim != op.dims[0]) {
      pairs.emplace_back(axis, root[dim]);
    }
  }
  // A cache or an rfactor keeps such an axis as it is.
  const auto is_kept = [&](AxisId axis) { return !graph[axis].is_broadcast() && graph[axis].extent == 1; };
  std::erase_if(pairs, [&](const auto& pair) {
    return is_single_element(graph, producer, pair.first) && !is_kept(pair.second);
  });
  return pairs;
}

std::vector<int> slots_of(const Graph& graph, TensorId consumer, TensorId producer) {
  const std::vector<Operand>& operands = graph[consumer].op.operands;
  std::vector<int> slots;
  for (int slot = 0; slot < length(operands); ++slot) {
    const auto* tensor = std::get_if<TensorId>(&operands[slot]);
    if (tensor != nullptr && *tensor == producer) slots.push_back(slot);
  }
  return slots;
}

}  // namespace fusestep
