#include "engine/transform/loop_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <queue>

#include "engine/ir/printer.h"
#include "engine/support/containers.h"
#include "engine/transform/caches.h"

namespace fusestep {
namespace {

class TreeBuilder {
 public:
  TreeBuilder(const Graph& graph, const Dataflow& flow, const LoopSharing& sharing)
      : graph_(graph),
        flow_(flow),
        sharing_(sharing),
        node_of_loop_(graph.axes.size(), -1),
        node_of_(graph.tensors.size(), -1) {}

  std::vector<LoopNode> build(const std::vector<TensorId>& tensors, int depth) {
    std::vector<LoopNode> nodes = group(tensors, depth);
    if (nodes.size() > 1) nodes = in_dependency_order(std::move(nodes), depth);
    for (LoopNode& node : nodes) {
      if (node.is_loop()) node.children = build(node.tensors, depth + 1);
    }
    if (nodes.size() > 1) issue_loads_early(nodes);
    return nodes;
  }

 private:
  std::vector<LoopNode> group(const std::vector<TensorId>& tensors, int depth) {
    std::vector<LoopNode> nodes;
    for (const TensorId tensor : tensors) {
      if (depth >= length(graph_[tensor].loop)) {
        nodes.push_back({.tensors = {tensor}});
        continue;
      }
      const LoopAxis loop = graph_[tensor].loop[depth];
      int& node = node_of_loop_[sharing_.loop_of(loop.axis)];
      if (node < 0) {
        node = length(nodes);
        nodes.emplace_back();
        if (node == 0) {  // Often the only one.
          nodes[0].tensors.reserve(tensors.size());
          nodes[0].axes.reserve(tensors.size());
        }
      }
      nodes[node].tensors.push_back(tensor);
      add_axis(nodes[node], tensor, loop);
    }
    for (const LoopNode& node : nodes) {
      if (node.is_loop()) node_of_loop_[sharing_.loop_of(node.axes.front())] = -1;
    }
    return nodes;
  }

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

  std::vector<LoopNode> in_dependency_order(std::vector<LoopNode> nodes, int depth) {
    for (int node = 0; node < length(nodes); ++node) {
      for (const TensorId tensor : nodes[node].tensors) node_of_[tensor] = node;
    }
    const auto for_each_reader = [&](int node, const auto& visit) {
      for (const TensorId tensor : nodes[node].tensors) {
        for (const TensorId consumer : flow_.consumers[tensor]) {
          if (const int reader = node_of_[consumer]; reader >= 0 && reader != node) visit(reader);
        }
      }
    };
    std::vector<int> waiting_for(nodes.size());
    for (int node = 0; node < length(nodes); ++node)
      for_each_reader(node, [&](int reader) { ++waiting_for[reader]; });
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int node = 0; node < length(nodes); ++node) {
      if (waiting_for[node] == 0) ready.push(node);
    }
    std::vector<LoopNode> ordered;
    ordered.reserve(nodes.size());
    while (!ready.empty()) {
      const int node = ready.top();
      ready.pop();
      for_each_reader(node, [&](int reader) {
        if (--waiting_for[reader] == 0) ready.push(reader);
      });
      ordered.push_back(std::move(nodes[node]));
    }
    for (int node = 0; node < length(nodes); ++node) {
      if (waiting_for[node] > 0 && nodes[node].tensors.size() > 1) throw cycle_through(nodes[node], depth);
    }
    for (const LoopNode& node : ordered) {
      for (const TensorId tensor : node.tensors) node_of_[tensor] = -1;
    }
    return ordered;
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
  // Among the nodes of the level at hand, and otherwise -1.
  IdVector<AxisId, int> node_of_loop_;
  IdVector<TensorId, int> node_of_;
};

}  // namespace

std::vector<LoopNode> build_loop_tree(const Graph& graph, const Dataflow& flow, const LoopSharing& sharing) {
  std::vector<TensorId> computed = flow.order;
  std::erase_if(computed, [&](TensorId tensor) { return graph[tensor].is_input(); });
  return TreeBuilder(graph, flow, sharing).build(computed, 0);
}

}  // namespace fusestep
