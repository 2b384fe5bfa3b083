#include "engine/lower/rows.h"

#include <fmt/format.h>

#include "engine/ir/printer.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

void require_alone(const Graph& graph, const Dataflow& flow, TensorId id) {
  const Tensor& tensor = graph[id];
  const auto refuse = [&](const std::string& why) {
    return bad_input(fmt::format("{} works on whole rows in global memory, but {}", tensor.op.label, why),
                     tensor.position, "leave this fusion to the automatic schedulers, which cut it there");
  };
  for (const TensorId operand : producers(tensor)) {
    if (!graph[operand].is_input())
      throw refuse(fmt::format("its operand {} is computed in the same kernel", graph[operand].name));
  }
  if (!flow.consumers[id].empty())
    throw refuse(fmt::format("{} reads its result in the same kernel", graph[flow.consumers[id][0]].name));
}

void require_whole_rows(const Graph& graph, TensorId id) {
  const Tensor& tensor = graph[id];
  const auto refuse = [&](const std::string& why) {
    return bad_input(
        fmt::format("{} needs each row of {} whole, but {}", tensor.op.label, tensor.name, why),
        tensor.position,
        fmt::format("only split dimension {}, and bind its parts only to threads", tensor.op.dims[0]));
  };
  const std::vector<AxisId> row = axes_of_row(graph, id);
  for (const TransformId transform : history(graph, id)) {
    const std::vector<AxisId>& inputs = graph[transform].inputs;
    if (contains(row, inputs.front()) != contains(row, inputs.back()))
      throw refuse(fmt::format("{} mixes it with other rows", transform_text(graph, transform)));
  }
  for (const LoopAxis loop : tensor.loop) {
    if (loop.parallel == ParallelType::Vectorize ||
        (is_block_index(loop.parallel) && contains(row, loop.axis)))
      throw refuse(fmt::format("{} is bound to {}", axis_text(graph, loop.axis), name_of(loop.parallel)));
  }
}

}  // namespace

std::vector<AxisId> axes_of_row(const Graph& graph, TensorId tensor) {
  std::vector<AxisId> axes = {graph[tensor].root.at(graph[tensor].op.dims[0])};
  for (const TransformId id : history(graph, tensor)) {
    if (contains(axes, graph[id].inputs[0]))
      axes.insert(axes.end(), graph[id].outputs.begin(), graph[id].outputs.end());
  }
  return axes;
}

void validate_rows(const Graph& graph) {
  const Dataflow flow(graph);
  for (const TensorId tensor : flow.order) {
    if (!graph[tensor].op.works_on_rows()) continue;
    require_alone(graph, flow, tensor);
    require_whole_rows(graph, tensor);
  }
}

}  // namespace fusestep
