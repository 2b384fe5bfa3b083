#include "engine/segment/extract.h"

#include <algorithm>

#include "engine/ir/extents.h"
#include "engine/ir/inference.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

Tensor with_copied_axes(const Graph& from, Tensor tensor, Graph& into) {
  std::map<AxisId, AxisId> copies;
  for (AxisId& axis : tensor.root) axis = copies[axis] = into.axes.add(from[axis]);
  for (const TransformId id : transforms_leading_to(from, tensor.logical)) {
    std::vector<AxisId> inputs;
    std::vector<IterDomain> outputs;
    for (const AxisId axis : from[id].inputs) inputs.push_back(copies.at(axis));
    for (const AxisId axis : from[id].outputs) outputs.push_back(from[axis]);
    const TransformId made = append_transform(into, from[id], inputs, std::move(outputs));
    for (int each = 0; each < length(from[id].outputs); ++each)
      copies[from[id].outputs[each]] = into[made].outputs[each];
  }
  for (AxisId& axis : tensor.logical) axis = copies.at(axis);
  for (LoopAxis& loop : tensor.loop) loop.axis = copies.at(loop.axis);
  return tensor;
}

}  // namespace

Segment segment_of(const Graph& graph, const Dataflow& flow, std::vector<TensorId> members) {
  std::ranges::sort(members);
  const auto is_outside = [&](TensorId tensor) { return !std::ranges::binary_search(members, tensor); };
  Segment segment;
  for (const TensorId member : members) {
    std::ranges::copy_if(producers(graph[member]), std::back_inserter(segment.inputs), is_outside);
    if (graph[member].memory == MemoryType::Global || std::ranges::any_of(flow.consumers[member], is_outside))
      segment.outputs.push_back(member);
  }
  std::ranges::sort(segment.inputs);
  segment.inputs.erase(std::ranges::unique(segment.inputs).begin(), segment.inputs.end());
  segment.members = std::move(members);
  return segment;
}

Extraction extract(const Graph& graph, const Segment& segment) {
  Extraction part;
  for (const TensorId id : segment.inputs) {
    Tensor input = graph[id];
    if (!input.is_input()) input.op = {.label = "input"};
    input.memory = MemoryType::Global;
    std::vector<IterDomain> axes;
    for (const AxisId axis : dimensions(graph, id)) axes.push_back(fresh_copy(graph[axis]));
    part.tensors[id] = add_with_axes(part.graph, std::move(input), axes);
    part.graph.inputs.push_back({graph[id].name, graph[id].type, part.tensors[id], graph[id].position});
  }
  for (const TensorId id : segment.members) {
    Tensor tensor = with_copied_axes(graph, graph[id], part.graph);
    for (Operand& operand : tensor.op.operands) {
      if (auto* producer = std::get_if<TensorId>(&operand)) *producer = part.tensors.at(*producer);
    }
    part.tensors[id] = part.graph.tensors.add(std::move(tensor));
  }
  for (const TensorId id : segment.outputs) {
    part.graph.tensors[part.tensors[id]].memory = MemoryType::Global;
    part.graph.outputs.push_back({.tensor = part.tensors[id], .position = graph[id].position});
  }
  return part;
}

}  // namespace fusestep
