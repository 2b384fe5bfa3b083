#include <fmt/format.h>

#include <map>

#include "engine/ir/symbols.h"
#include "engine/support/containers.h"
#include "viz/dataflow.h"

namespace fusestep::viz {
namespace {

constexpr float kMargin = 16;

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
  if (!compilation.script) throw compilation.error.value_or(fault("nothing has been compiled"));
  const Graph& graph = compilation.script->graph;
  // A shape that was folded away is never bound, so only the folded graph can tell the sizes.
  const Graph& sized = compilation.folded ? *compilation.folded : graph;
  const std::map<TensorId, int> segments = segments_by_origin(compilation);
  DataflowScene scene;
  scene.diagram.spacing = kBoxSpacing;
  for (const TensorId tensor : graph.tensors.ids()) {
    const auto found = segments.find(tensor);
    const int segment = found == segments.end() ? -1 : found->second;
    TensorBox box = tensor_box(graph, sized, tensor, compilation.bindings);
    if (segment >= 0) {
      box.tag = fmt::format("seg {}{}{}", segment, box.tag.empty() ? "" : " ", box.tag);
      box.tip += fmt::format("\nsegment {}", segment);
    }
    scene.diagram.add(diagram_node(box));
    scene.nodes.push_back(std::move(box));
    scene.segments.push_back(segment);
    for (const TensorId producer : sources_of(graph, tensor)) {
      scene.diagram.edges.push_back({producer.index, tensor.index});
    }
  }
  leave_long_edges_unrouted(scene.diagram);
  scene.placement = with_margin(lay_out(scene.diagram), kMargin);
  return scene;
}

}  // namespace fusestep::viz
