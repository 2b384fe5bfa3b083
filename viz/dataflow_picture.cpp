#include <set>

#include "engine/support/containers.h"
#include "viz/dataflow.h"

namespace fusestep::viz {
namespace {

/// The nodes that stand for `tensors`: by name, and a tensor that scheduling added by its origin.
std::set<int> nodes_for(const DataflowScene& scene, const std::vector<TensorRef>& tensors) {
  std::set<std::string_view> names;
  std::set<TensorId> origins;
  for (const TensorRef& tensor : tensors) {
    names.insert(tensor.name);
    if (tensor.origin.valid()) origins.insert(tensor.origin);
  }
  std::set<int> nodes;
  for (int index = 0; index < length(scene.nodes); ++index) {
    const TensorRef& tensor = scene.nodes[index].tensor;
    if (names.contains(tensor.name) || origins.contains(tensor.origin)) nodes.insert(index);
  }
  return nodes;
}

void paint_edges(Picture& picture, const DataflowScene& scene, const std::set<int>& selected,
                 const Highlights& highlights, const Palette& palette) {
  for (int index = 0; index < length(scene.diagram.edges); ++index) {
    const Spline& route = scene.placement.edges[index];
    if (!highlights.sees(bounds_of(route))) continue;
    const Diagram::Edge& edge = scene.diagram.edges[index];
    const int from = scene.segments[edge.from];
    const int to = scene.segments[edge.to];
    const bool crosses_cut = from >= 0 && to >= 0 && from != to;
    Stroke stroke =
        crosses_cut ? Stroke{palette.bad, 1.6F, highlights.lettered} : Stroke{palette.faint, 1.2F};
    if (edge.unrouted) stroke.colour = stroke.colour.faded(0.15F);
    if (selected.contains(edge.from) || selected.contains(edge.to))
      stroke = {palette.selection, 2, stroke.dashed};
    highlights.lettered ? picture.add_arrow({route, stroke}) : picture.add(Curve{route, stroke});
  }
}

}  // namespace

std::vector<Rect> areas_of(const DataflowScene& scene, const TensorRef& tensor) {
  std::vector<Rect> areas;
  for (const int node : nodes_for(scene, {tensor})) areas.push_back(scene.placement.nodes[node]);
  return areas;
}

Picture paint_dataflow(const DataflowScene& scene, const Highlights& highlights, const Palette& palette) {
  const std::set<int> selected = nodes_for(scene, {highlights.selected});
  const std::set<int> subjects = nodes_for(scene, highlights.subjects);
  Picture picture{.size = scene.placement.size};
  paint_edges(picture, scene, selected, highlights, palette);
  for (int index = 0; index < length(scene.nodes); ++index) {
    if (!highlights.sees(scene.placement.nodes[index])) continue;
    const Colour as_subject = subjects.contains(index) ? palette.step : Colour{};
    const BoxLook look{.light = selected.contains(index) ? palette.selection : as_subject,
                       .tag = palette.nth(std::max(scene.segments[index], 0)),
                       .lettered = highlights.lettered};
    const TensorBox& box = scene.nodes[index];
    paint_box(picture, box, scene.placement.nodes[index], look, palette);
    picture.hotspots.push_back({scene.placement.nodes[index], box.tip, box.tensor});
  }
  return picture;
}

}  // namespace fusestep::viz
