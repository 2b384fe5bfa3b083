#include "engine/passes/rebuild.h"

#include <algorithm>
#include <map>

namespace fusestep {

void record_change(Trace& trace, const Graph& graph, TensorId tensor, std::string action, std::string reason,
                   std::optional<Rewrite> rewrite) {
  trace.add({.stage = Stage::Concrete,
             .action = std::move(action),
             .reason = std::move(reason),
             .subjects = {subject(graph, tensor)},
             .position = graph[tensor].position,
             .rewrite = rewrite ? boxed(std::move(*rewrite)) : nullptr});
}

Op elementwise_op(std::string_view function, std::vector<Operand> operands, DataType operand_type) {
  return {.kind = OpKind::Elementwise,
          .operands = std::move(operands),
          .function = &elementwise(function),
          .operand_type = operand_type,
          .label = std::string(function)};
}

Tensor Rebuild::draft(TensorId old_tensor) const {
  Tensor tensor = old[old_tensor];
  for (Operand& operand : tensor.op.operands) {
    if (auto* producer = std::get_if<TensorId>(&operand)) *producer = new_ids_[*producer];
  }
  return tensor;
}

TensorId Rebuild::add(TensorId old_tensor, Tensor tensor) {
  return new_ids_[old_tensor] = add_inferred(graph, std::move(tensor), sizes);
}

TensorId Rebuild::add_input(TensorId old_tensor, const std::vector<IterDomain>& axes) {
  return new_ids_[old_tensor] = add_with_axes(graph, old[old_tensor], axes);
}

TensorId Rebuild::add_input(TensorId old_tensor) {
  std::vector<IterDomain> axes;
  for (const AxisId axis : old[old_tensor].logical) axes.push_back(old[axis]);
  return add_input(old_tensor, axes);
}

TensorId Rebuild::add_helper(const Tensor& user, Op op, DataType type, const std::string& role) {
  std::string name = names_.claim(user.name + "_" + (role.empty() ? op.label : role));
  return add_inferred(graph,
                      {.name = std::move(name),
                       .type = type,
                       .op = std::move(op),
                       .position = user.position,
                       .origin = user.origin},
                      sizes);
}

Graph Rebuild::finish() {
  graph.inputs = old.inputs;
  for (GraphInput& input : graph.inputs) {
    if (input.tensor.valid()) input.tensor = new_ids_[input.tensor];
  }
  if (graph.outputs.empty()) {
    graph.outputs = old.outputs;
    for (GraphOutput& output : graph.outputs) {
      output.tensor = new_ids_[output.tensor];
      if (output.alias.valid()) output.alias = new_ids_[output.alias];
    }
  }
  // With one symbol for each exact class, a stride and the extent of a merge cancel in indices.
  std::map<Scalar, Scalar> simpler;
  const auto simplest = [&](Scalar size) {
    for (auto found = simpler.find(size); found != simpler.end(); found = simpler.find(size))
      size = found->second;
    return size;
  };
  for (const auto& [left, right] : sizes.equalities()) {
    const auto [low, high] = std::minmax({simplest(left), simplest(right)});
    if (low != high) simpler[high] = low;
  }
  if (!simpler.empty()) change_scalars(graph, [&](Scalar& size) { size = simplest(size); });
  return std::move(graph);
}

}  // namespace fusestep
