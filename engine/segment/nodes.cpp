#include "engine/segment/nodes.h"

#include <algorithm>

#include "engine/segment/in_place.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

/// A longer chain of cheap ops is no longer cheap.
constexpr int kLongestRecomputation = 8;

TensorId first_operand(const Op& op) {
  const auto* operand = op.operands.empty() ? nullptr : std::get_if<TensorId>(&op.operands.front());
  return operand == nullptr ? TensorId() : *operand;
}

/// By how many bytes a cast widens its elements; 0 for any other op.
int widening(const Graph& graph, TensorId tensor) {
  const Op& op = graph[tensor].op;
  if (op.kind != OpKind::Elementwise || op.function->name != "cast" || !first_operand(op).valid()) return 0;
  return size_in_bytes(graph[tensor].type) - size_in_bytes(graph[first_operand(op)].type);
}

bool is_cheap(const Graph& graph, TensorId tensor) {
  using enum OpKind;
  const Op& op = graph[tensor].op;
  const std::vector<TensorId> operands = producers(graph[tensor]);
  return (contains(std::array{Broadcast, Squeeze, Permute, Full, Iota}, op.kind) ||
          widening(graph, tensor) > 0) &&
         (operands.empty() || operands == std::vector{first_operand(op)});
}

}  // namespace

bool is_downcast(const Graph& graph, TensorId tensor) { return widening(graph, tensor) < 0; }
bool stands_alone(const Op& op) { return op.is_matmul() || op.works_on_rows(); }

Nodes::Nodes(const Graph& graph, Dataflow flow)
    : graph_(&graph),
      live_(std::move(flow.order)),
      recomputed_(graph.tensors.size()),
      seen_in_(graph.tensors.size()) {
  std::ranges::sort(live_);
  IdVector<TensorId, int> chain(graph.tensors.size());
  for (const TensorId tensor : live_) {
    // A write in place must read nothing that another overwrites, so what it writes is a node.
    if (overwritten_by(graph, tensor).valid()) set_recomputed(first_operand(graph[tensor].op), false);
    if (graph[tensor].memory == MemoryType::Global || !is_cheap(graph, tensor)) continue;
    const TensorId operand = first_operand(graph[tensor].op);
    chain[tensor] = (1 + (operand.valid() ? chain[operand] : 0)) % (kLongestRecomputation + 1);
    set_recomputed(tensor, chain[tensor] > 0);
  }
  link();
}

TensorId Nodes::source_of(TensorId tensor) const {
  while (tensor.valid() && is_recomputed(tensor)) tensor = first_operand(graph()[tensor].op);
  return tensor;
}

void Nodes::link() {
  nodes_.clear();
  readers_ = IdVector<TensorId, std::vector<TensorId>>(graph().tensors.size());
  for (const TensorId id : live_) {
    const Tensor& tensor = graph()[id];
    if (tensor.is_input() || (is_recomputed(id) && tensor.memory != MemoryType::Global)) continue;
    nodes_.push_back(id);
    for (const TensorId operand : producers(tensor)) {
      const TensorId source = source_of(operand);
      if (source.valid() && (readers_[source].empty() || readers_[source].back() != id))
        readers_[source].push_back(id);
    }
  }
}

Segment Nodes::segment_of(const std::vector<TensorId>& nodes) const {
  Segment segment{.members = nodes};
  const int call = ++calls_;
  for (const TensorId node : nodes) seen_in_[node] = call;
  for (const TensorId node : nodes) {
    if (graph()[node].memory == MemoryType::Global ||
        std::ranges::any_of(readers_[node], [&](TensorId reader) { return seen_in_[reader] != call; }))
      segment.outputs.push_back(node);
  }
  for (size_t next = 0; next < segment.members.size(); ++next) {
    for (const Operand& operand : graph()[segment.members[next]].op.operands) {
      const auto* tensor = std::get_if<TensorId>(&operand);
      if (tensor == nullptr || std::exchange(seen_in_[*tensor], call) == call) continue;
      (is_recomputed(*tensor) ? segment.members : segment.inputs).push_back(*tensor);
    }
  }
  // They come in sorted runs, on which a merge sort is much the faster.
  for (auto* tensors : {&segment.members, &segment.inputs, &segment.outputs})
    std::ranges::stable_sort(*tensors);
  return segment;
}

}  // namespace fusestep
