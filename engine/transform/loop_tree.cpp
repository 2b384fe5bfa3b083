#include "engine/transform/loop_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/ir/printer.h"
#include "engine/support/containers.h"
#include "engine/transform/caches.h"

namespace fusestep {
namespace {

class TreeBuilder {
 public:
  TreeBuilder(const Graph& graph, const Dataflow& flow, const LoopSharing& sharing)
      : graph_(graph), flow_(flow), sharing_(sharing) {}

  std::vector<LoopNode> build(const std::vector<TensorId>& tensors, int depth) {
    std::vector<LoopNode> nodes;
    std::map<AxisId, int> node_of_loop;
    std::map<TensorId, int> node_of;
    for (const TensorId tensor : tensors) {
      const bool has_loop = depth < length(graph_[tensor].loop);
      int node = length(nodes);
      if (has_loop)
        node =
            node_of_loop.try_emplace(sharing_.loop_of(graph_[tensor].loop[depth].axis), node).first->second;
      if (node == length(nodes)) nodes.emplace_back();
      node_of[tensor] = node;
      nodes[node].tensors.push_back(tensor);
      if (has_loop) add_axis(nodes[node], tensor, graph_[tensor].loop[depth]);
    }
    std::vector<LoopNode> ordered;
    for (const int node : dependency_order(nodes, node_of, depth)) {
      if (nodes[node].is_loop()) nodes[node].children = build(nodes[node].tensors, depth + 1);
      ordered.push_back(std::move(nodes[node]));
    }
    issue_loads_early(ordered);
    return ordered;
  }

 private:
  [[nodiscard]] bool only_loads(const LoopNode& node) const {
    return std::ranges::all_of(node.tensors, [&](TensorId tensor) {
      return graph_[tensor].memory != MemoryType::Global && is_copy(graph_, tensor) &&
             graph_[producers(graph_[tensor])[0]].is_input();
    });
  }

  /// Arithmetic between two loads would wait for the first before the second is issued. Loads do not pass a
  /// reduction, since their values would hold registers all through it.
  void issue_loads_early(std::vector<LoopNode>& nodes) const {
    const auto reduces = [&](const LoopNode& node) {
      return std::ranges::any_of(node.tensors,
                                 [&](TensorId each) { return graph_[each].op.kind == OpKind::Reduce; });
    };
    for (auto pass = nodes.begin(); pass != nodes.end();) {
      const auto end = std::find_if(pass, nodes.end(), reduces);
      std::stable_partition(pass, end, [&](const LoopNode& node) { return only_loads(node); });
      pass = end == nodes.end() ? end : end + 1;
    }
  }

  void add_axis(LoopNode& node, TensorId tensor, LoopAxis loop) const {
    node.axes.push_back(loop.axis);
    if (is_launch_index(node.parallel) && is_launch_index(loop.parallel) && node.parallel != loop.parallel) {
      throw bad_input(fmt::format("{} of {} is bound to {}, but shares a loop that is bound to {}",
                                  axis_text(graph_, loop.axis), graph_[tensor].name, name_of(loop.parallel),
                                  name_of(node.parallel)),
                      {}, "bind a shared loop to one index, or inline at an earlier position");
    }
    if (loop.parallel != ParallelType::Serial && !is_launch_index(node.parallel))
      node.parallel = loop.parallel;
  }

  [[nodiscard]] std::vector<int> dependency_order(const std::vector<LoopNode>& nodes,
                                                  const std::map<TensorId, int>& node_of, int depth) const {
    std::vector<std::vector<int>> readers(nodes.size());
    std::vector<int> waiting_for(nodes.size());
    for (const auto& [tensor, node] : node_of) {
      for (const TensorId consumer : flow_.consumers[tensor]) {
        const auto reader = node_of.find(consumer);
        if (reader == node_of.end() || reader->second == node) continue;
        readers[node].push_back(reader->second);
        ++waiting_for[reader->second];
      }
    }
    std::set<int> ready;
    for (int node = 0; node < length(nodes); ++node) {
      if (waiting_for[node] == 0) ready.insert(node);
    }
    std::vector<int> order;
    while (!ready.empty()) {
      order.push_back(ready.extract(ready.begin()).value());
      for (const int reader : readers[order.back()]) {
        if (--waiting_for[reader] == 0) ready.insert(reader);
      }
    }
    for (int node = 0; node < length(nodes); ++node) {
      if (waiting_for[node] > 0 && nodes[node].tensors.size() > 1) throw cycle_through(nodes[node], depth);
    }
    return order;
  }

  [[nodiscard]] Error cycle_through(const LoopNode& node, int depth) const {
    std::string cause =
        "a value that is computed in it passes through another loop and is then needed in it again";
    for (int each = 0; each < length(node.tensors); ++each) {
      if (!graph_[node.axes[each]].is_reduction()) continue;
      cause = fmt::format("the reduction {} would be used inside it, before it is complete",
                          graph_[node.tensors[each]].name);
    }
    return bad_input(
        fmt::format("{} and {} cannot share loop {}, {}: {}", graph_[node.tensors.front()].name,
                    graph_[node.tensors.back()].name, depth, axis_text(graph_, node.axes.front()), cause),
        {}, fmt::format("compute {} at a position of at most {}", graph_[node.tensors.front()].name, depth));
  }

  const Graph& graph_;
  const Dataflow& flow_;
  const LoopSharing& sharing_;
};

}  // namespace

std::vector<LoopNode> build_loop_tree(const Graph& graph, const Dataflow& flow, const LoopSharing& sharing) {
  std::vector<TensorId> computed = flow.order;
  std::erase_if(computed, [&](TensorId tensor) { return graph[tensor].is_input(); });
  return TreeBuilder(graph, flow, sharing).build(computed, 0);
}

}  // namespace fusestep
