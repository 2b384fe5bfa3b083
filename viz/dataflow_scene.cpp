#include <fmt/format.h>

#include <map>

#include "engine/ir/printer.h"
#include "engine/ir/symbols.h"
#include "engine/support/containers.h"
#include "viz/dataflow.h"
#include "viz/dataflow_metrics.h"
#include "viz/sizes.h"
#include "viz/text.h"

namespace fusestep::viz {
namespace {

using namespace dataflow_metrics;

[[noreturn]] void throw_reason_for_nothing(const Compilation& compilation) {
  throw compilation.error.value_or(fault("nothing has been compiled"));
}

DataflowScene::Role role_of(const Tensor& tensor) {
  switch (tensor.op.kind) {
    case OpKind::Input: return DataflowScene::Role::Input;
    case OpKind::Elementwise:
    case OpKind::Full:
    case OpKind::Iota: return DataflowScene::Role::Elementwise;
    case OpKind::Reduce: return DataflowScene::Role::Reduction;
    default: return DataflowScene::Role::Layout;
  }
}

/// Leaves out all but the first operand of an op that is too long for its box.
std::string shortened(const std::string& op) {
  const size_t comma = op.find(',');
  if (columns(op) <= kLongestOp || comma == std::string::npos) return elide(op, kLongestOp);
  return elide(op.substr(0, comma) + ", …)", kLongestOp);
}

/// Adds the tensor's box, in `cluster` if that is not -1, and returns its index.
int add_node(DataflowScene& scene, const Graph& graph, TensorId id, std::string type, int segment,
             int cluster) {
  const Tensor& tensor = graph[id];
  const std::string op = tensor.is_input() ? "input" : op_text(graph, id);
  DataflowScene::Node node{.tensor = ref_of(graph, id),
                           .op = shortened(op),
                           .type = std::move(type),
                           .role = role_of(tensor),
                           .is_output = is_output(graph, id),
                           .segment = segment};
  node.tip = fmt::format("{} = {}\n{}", tensor.name, op, node.type);
  if (tensor.position.known()) node.tip += fmt::format("\nline {}", tensor.position.line);
  if (segment >= 0) node.tip += fmt::format("\nsegment {}", segment);

  const float title = text_width(tensor.name + " " + node.op, kTitleSize);
  const float detail = text_width(node.type + " " + tags_of(node, cluster >= 0), kDetailSize);
  const float frame = cluster < 0 ? 0
                                  : text_width(scene.diagram.clusters[cluster], kTitleSize) -
                                        scene.diagram.cluster_margin - 2 * kPadding;
  const Point size{std::max({title, detail, frame}) + 2 * kPadding + kStripe, kHeight};
  scene.diagram.add({.lines = {tensor.name + " = " + op, node.type},
                     .size = size,
                     .cluster = cluster,
                     .style = node.is_output ? "bold" : ""});
  scene.nodes.push_back(std::move(node));
  return length(scene.nodes) - 1;
}

/// An edge costs Graphviz a hidden node in each row that it passes, so a large graph's long edges are left
/// unrouted. A node's first edge stays, to keep it near its first use. Edges come in order of their
/// consumers.
void place(DataflowScene& scene) {
  constexpr int kMostRowsPassed = 12;
  Diagram& diagram = scene.diagram;
  if (length(diagram.nodes) > kLargeDiagram) {
    std::vector<int> rows(diagram.nodes.size());
    for (const Diagram::Edge& edge : diagram.edges)
      rows[edge.to] = std::max(rows[edge.to], rows[edge.from] + 1);
    std::vector<int> uses(diagram.nodes.size());
    for (Diagram::Edge& edge : diagram.edges) {
      edge.unrouted = uses[edge.from]++ > 0 && rows[edge.to] - rows[edge.from] > kMostRowsPassed;
    }
  }
  scene.placement = lay_out(diagram);
}

/// The operands, and the shape tensors whose elements give the op its sizes.
std::vector<TensorId> sources_of(const Graph& graph, TensorId tensor) {
  std::vector<TensorId> sources = producers(graph[tensor]);
  for (const Scalar& size : graph[tensor].op.sizes) {
    for (const Scalar& leaf : symbols_in(size)) {
      const Symbol& symbol = *leaf.as_symbol();
      if (symbol.kind == Symbol::Kind::TensorElement) add_once(sources, TensorId{symbol.owner});
      if (symbol.kind == Symbol::Kind::Element) add_once(sources, graph.inputs[symbol.owner].tensor);
    }
  }
  return sources;
}

/// For each tensor of the script, the first segment that computes it. Empty unless there are several.
std::map<TensorId, int> segments_by_origin(const Compilation& compilation) {
  std::map<TensorId, int> found;
  if (!compilation.segmentation || compilation.segmentation->segments.size() < 2) return found;
  const Segmentation& cut = *compilation.segmentation;
  for (int segment = 0; segment < length(cut.segments); ++segment) {
    for (const TensorId member : cut.segments[segment].members)
      found.emplace(cut.graph[member].origin, segment);
  }
  return found;
}

}  // namespace

DataflowScene dataflow_scene(const Compilation& compilation) {
  if (!compilation.script) throw_reason_for_nothing(compilation);
  const Graph& graph = compilation.script->graph;
  // A shape that was folded away is never bound, so only the folded graph can tell the sizes.
  const Graph& sized = compilation.folded ? *compilation.folded : graph;
  const std::map<TensorId, int> segments = segments_by_origin(compilation);
  DataflowScene scene;
  scene.diagram.spacing = kSpacing;
  for (const TensorId tensor : graph.tensors.ids()) {
    const auto segment = segments.find(tensor);
    add_node(scene, graph, tensor, type_text(sized, tensor, compilation.bindings),
             segment == segments.end() ? -1 : segment->second, -1);
    for (const TensorId producer : sources_of(graph, tensor)) {
      scene.diagram.edges.push_back({producer.index, tensor.index});
    }
  }
  place(scene);
  return scene;
}

DataflowScene segment_scene(const Compilation& compilation) {
  if (!compilation.segmentation) throw_reason_for_nothing(compilation);
  const Segmentation& cut = *compilation.segmentation;
  DataflowScene scene;
  scene.diagram.spacing = kSpacing;

  const auto type_of = [&](TensorId tensor) { return type_text(cut.graph, tensor, compilation.bindings); };

  // A tensor may be computed again in several segments. Other segments read the copy that is written out.
  std::map<TensorId, int> in_memory;
  const auto stored = [&](TensorId tensor) {
    if (!in_memory.contains(tensor)) {
      in_memory[tensor] = add_node(scene, cut.graph, tensor, type_of(tensor), -1, -1);
    }
    return in_memory[tensor];
  };
  for (int index = 0; index < length(cut.segments); ++index) {
    const Segment& segment = cut.segments[index];
    scene.diagram.clusters.push_back(fmt::format("segment {} · {}", index, segment.scheduler));
    std::map<TensorId, int> local;
    for (const TensorId member : segment.members) {
      if (cut.graph[member].is_input()) continue;
      local[member] = add_node(scene, cut.graph, member, type_of(member), index, index);
    }
    for (const auto& [member, node] : local) {
      for (const TensorId producer : producers(cut.graph[member])) {
        const int from = local.contains(producer) ? local[producer] : stored(producer);
        scene.diagram.edges.push_back({from, node});
      }
      if (contains(segment.outputs, member)) in_memory.emplace(member, node);
    }
  }
  for (const GraphOutput& output : cut.graph.outputs) stored(output.tensor);
  place(scene);
  return scene;
}

}  // namespace fusestep::viz
