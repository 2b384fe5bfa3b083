#include "engine/ir/graph.h"

#include <algorithm>
#include <queue>
#include <ranges>

#include "engine/support/containers.h"

namespace fusestep {

std::vector<AxisId> dimensions(const Graph& graph, TensorId tensor) {
  std::vector<AxisId> axes = graph[tensor].logical;
  std::erase_if(axes, [&](AxisId axis) { return graph[axis].is_reduction(); });
  return axes;
}

int rank_of(const Graph& graph, TensorId tensor) {
  return static_cast<int>(
      std::ranges::count_if(graph[tensor].logical, [&](AxisId axis) { return !graph[axis].is_reduction(); }));
}

std::vector<Scalar> shape_of(const Graph& graph, TensorId tensor) {
  std::vector<Scalar> shape;
  shape.reserve(graph[tensor].logical.size());
  for (const AxisId axis : dimensions(graph, tensor)) shape.push_back(graph[axis].size());
  return shape;
}

std::vector<int> allocation_order(const Graph& graph, TensorId tensor) {
  const std::vector<int>& stride_order = graph[tensor].layout.stride_order;
  const int rank = rank_of(graph, tensor);
  std::vector<int> order(rank);
  for (int dim = 0; dim < rank; ++dim) order[stride_order.empty() ? dim : rank - 1 - stride_order[dim]] = dim;
  return order;
}

std::vector<Scalar> strides_of(const Graph& graph, TensorId tensor) {
  const Tensor& stored = graph[tensor];
  const std::vector<AxisId> axes = dimensions(graph, tensor);
  const std::vector<int> order = allocation_order(graph, tensor);
  std::vector<Scalar> strides(axes.size());
  Scalar dense = 1;
  for (const int dim : std::views::reverse(order)) {
    if (graph[axes[dim]].is_broadcast()) continue;
    const bool contiguous = stored.layout.contiguous.empty() || stored.layout.contiguous[dim];
    strides[dim] =
        contiguous ? dense : Scalar::symbol({Symbol::Kind::Stride, stored.op.argument, dim, stored.name});
    dense = strides[dim] * graph[axes[dim]].extent;
  }
  return strides;
}

bool is_single_element(const Graph& graph, TensorId tensor, AxisId axis) {
  return graph[axis].kind == AxisKind::Iteration && graph[axis].extent == 1 &&
         graph[tensor].op.kind != OpKind::Reduce;
}

std::vector<AxisId> loop_axes(const Tensor& tensor) {
  std::vector<AxisId> axes;
  axes.reserve(tensor.loop.size());
  for (const LoopAxis& loop : tensor.loop) axes.push_back(loop.axis);
  return axes;
}

std::vector<TensorId> producers(const Tensor& tensor) {
  std::vector<TensorId> tensors;
  tensors.reserve(tensor.op.operands.size());
  for (const Operand& operand : tensor.op.operands) {
    if (const auto* producer = std::get_if<TensorId>(&operand)) add_once(tensors, *producer);
  }
  return tensors;
}

bool is_output(const Graph& graph, TensorId tensor) {
  return std::ranges::find(graph.outputs, tensor, &GraphOutput::tensor) != graph.outputs.end();
}

namespace {

template <typename Axes>
std::vector<TransformId> walk_back(const Graph& graph, const Axes& axes, std::span<const AxisId> from) {
  constexpr size_t kUsualHistory = 16;
  std::vector<TransformId> transforms;
  const auto add_definition = [&](AxisId axis) {
    const TransformId definition = graph[axis].definition;
    if (!definition.valid() || contains(transforms, definition) || contains(from, axis)) return;
    if (transforms.empty()) transforms.reserve(kUsualHistory);
    transforms.push_back(definition);
  };
  for (const AxisId axis : axes) add_definition(axis);
  for (size_t next = 0; next < transforms.size();) {
    for (const AxisId input : graph[transforms[next++]].inputs) add_definition(input);
  }
  std::ranges::sort(transforms);
  return transforms;
}

}  // namespace

std::vector<TransformId> transforms_leading_to(const Graph& graph, const std::vector<AxisId>& axes,
                                               const std::vector<AxisId>& from) {
  return walk_back(graph, axes, from);
}

std::vector<TransformId> history(const Graph& graph, TensorId tensor) {
  return walk_back(graph, graph[tensor].loop | std::views::transform(&LoopAxis::axis), {});
}

Dataflow::Dataflow(const Graph& graph) : consumers(graph.tensors.size()) {
  constexpr int kDead = -1;
  IdVector<TensorId, int> waiting_for(graph.tensors.size(), kDead);
  const auto later = [&](TensorId left, TensorId right) {
    return std::pair(graph[left].origin, left) > std::pair(graph[right].origin, right);
  };
  std::priority_queue<TensorId, std::vector<TensorId>, decltype(later)> ready(later);
  std::vector<TensorId> pending;
  for (const GraphOutput& output : graph.outputs) pending.push_back(output.tensor);
  while (!pending.empty()) {
    const TensorId tensor = pending.back();
    pending.pop_back();
    if (waiting_for[tensor] != kDead) continue;
    waiting_for[tensor] = 0;
    for (const Operand& operand : graph[tensor].op.operands) {
      const auto* producer = std::get_if<TensorId>(&operand);
      if (producer == nullptr || (!consumers[*producer].empty() && consumers[*producer].back() == tensor))
        continue;
      consumers[*producer].push_back(tensor);
      pending.push_back(*producer);
      ++waiting_for[tensor];
    }
    if (waiting_for[tensor] == 0) ready.push(tensor);
  }
  order.reserve(graph.tensors.size());
  while (!ready.empty()) {
    const TensorId tensor = ready.top();
    ready.pop();
    order.push_back(tensor);
    std::ranges::sort(consumers[tensor]);
    for (const TensorId consumer : consumers[tensor]) {
      if (--waiting_for[consumer] == 0) ready.push(consumer);
    }
  }
}

}  // namespace fusestep
