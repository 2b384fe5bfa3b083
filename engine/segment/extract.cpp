#include "engine/segment/extract.h"

#include <algorithm>

#include "engine/ir/extents.h"
#include "engine/ir/inference.h"
#include "engine/segment/in_place.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

/// In a rising list; -1 if it is not there.
int position_in(const std::vector<TensorId>& tensors, TensorId tensor) {
  const auto found = std::ranges::lower_bound(tensors, tensor);
  return found != tensors.end() && *found == tensor ? static_cast<int>(found - tensors.begin()) : -1;
}

void add_input(const Graph& graph, TensorId id, Graph& part) {
  const Tensor& tensor = graph[id];
  Tensor input{.name = tensor.name,
               .type = tensor.type,
               .op = {.argument = tensor.op.argument, .label = tensor.is_input() ? tensor.op.label : "input"},
               .memory = MemoryType::Global,
               .layout = tensor.layout,
               .position = tensor.position,
               .origin = tensor.origin};
  std::vector<IterDomain> axes;
  for (const AxisId axis : dimensions(graph, id)) axes.push_back(fresh_copy(graph[axis]));
  part.inputs.push_back(
      {tensor.name, tensor.type, add_with_axes(part, std::move(input), axes), tensor.position});
}

}  // namespace

TensorId id_in_part(const Segment& segment, TensorId tensor) {
  const int member = position_in(segment.members, tensor);
  return {member < 0 ? position_in(segment.inputs, tensor) : length(segment.inputs) + member};
}

TensorId id_in_whole(const Segment& segment, TensorId tensor) {
  const int inputs = length(segment.inputs);
  return tensor.index < inputs ? segment.inputs.at(tensor.index) : segment.members.at(tensor.index - inputs);
}

Tensor with_copied_axes(const Graph& from, Tensor tensor, Graph& into) {
  std::vector<std::pair<AxisId, AxisId>> copies;
  copies.reserve(tensor.root.size());
  const auto copy_of = [&](AxisId axis) {
    return std::ranges::find(copies, axis, &std::pair<AxisId, AxisId>::first)->second;
  };
  for (AxisId& axis : tensor.root) axis = copies.emplace_back(axis, into.axes.add(from[axis])).second;
  for (const TransformId id : transforms_leading_to(from, tensor.logical)) {
    std::vector<AxisId> inputs;
    std::vector<IterDomain> outputs;
    for (const AxisId axis : from[id].inputs) inputs.push_back(copy_of(axis));
    for (const AxisId axis : from[id].outputs) outputs.push_back(from[axis]);
    const TransformId made = append_transform(into, from[id], inputs, std::move(outputs));
    for (int each = 0; each < length(from[id].outputs); ++each)
      copies.emplace_back(from[id].outputs[each], into[made].outputs[each]);
  }
  for (AxisId& axis : tensor.logical) axis = copy_of(axis);
  for (LoopAxis& loop : tensor.loop) loop.axis = copy_of(loop.axis);
  return tensor;
}

Graph extract(const Graph& graph, const Segment& segment) {
  Graph part;
  part.tensors.reserve(length(segment.inputs) + length(segment.members));
  for (const TensorId id : segment.inputs) add_input(graph, id, part);
  for (const TensorId id : segment.members) {
    Tensor tensor = with_copied_axes(graph, graph[id], part);
    for (Operand& operand : tensor.op.operands) {
      if (auto* producer = std::get_if<TensorId>(&operand)) *producer = id_in_part(segment, *producer);
    }
    tensor.memory = MemoryType::Local;
    part.tensors.add(std::move(tensor));
  }
  for (const TensorId id : segment.outputs) {
    GraphOutput output{.tensor = id_in_part(segment, id), .position = graph[id].position};
    if (graph[id].memory == MemoryType::Global) output.stride_order = graph[id].layout.stride_order;
    if (const TensorId input = overwritten_by(graph, id); input.valid())
      output.alias = id_in_part(segment, input);
    part.tensors[output.tensor].memory = MemoryType::Global;
    part.outputs.push_back(std::move(output));
  }
  return part;
}

}  // namespace fusestep
