#include <set>

#include "engine/support/containers.h"
#include "viz/dataflow.h"
#include "viz/dataflow_metrics.h"
#include "viz/text.h"

namespace fusestep::viz {
namespace {

using namespace dataflow_metrics;

constexpr Point kMargin = {16, 16};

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

Colour colour_of(DataflowScene::Role role, const Palette& palette) {
  switch (role) {
    case DataflowScene::Role::Input: return palette.block;
    case DataflowScene::Role::Reduction: return palette.reduction;
    case DataflowScene::Role::Layout: return palette.broadcast;
    case DataflowScene::Role::Elementwise: break;
  }
  return palette.iteration;
}

void paint_frames(Picture& picture, const DataflowScene& scene, const Palette& palette) {
  for (int index = 0; index < length(scene.placement.clusters); ++index) {
    Rect area = scene.placement.clusters[index].moved(kMargin);
    if (area.width() == 0) continue;
    area = {area.min + Point{12, 0}, area.max - Point{12, 16}};  // Only the top needs room, for the title.
    const Colour colour = palette.nth(index);
    picture.add(Box{area, 10, colour.faded(0.08F), {colour.faded(0.6F)}});
    picture.add(Label{area.min + Point{10, 14}, scene.diagram.clusters[index], 12, colour, true});
  }
}

void paint_edges(Picture& picture, const DataflowScene& scene, const std::set<int>& selected,
                 const Palette& palette) {
  for (int index = 0; index < length(scene.diagram.edges); ++index) {
    const Diagram::Edge& edge = scene.diagram.edges[index];
    const int from = scene.nodes[edge.from].segment;
    const int to = scene.nodes[edge.to].segment;
    const bool crosses_cut = from >= 0 && to >= 0 && from != to;
    Stroke stroke = crosses_cut ? Stroke{palette.bad, 1.6F, true} : Stroke{palette.faint, 1.2F};
    if (edge.unrouted) stroke.colour = stroke.colour.faded(0.15F);
    if (selected.contains(edge.from) || selected.contains(edge.to))
      stroke = {palette.selection, 2, crosses_cut};
    picture.add_arrow({moved(scene.placement.edges[index], kMargin), stroke});
  }
}

/// `light` is the colour of the highlight, if the node has one.
void paint_node(Picture& picture, const DataflowScene& scene, int index, Colour light,
                const Palette& palette) {
  const DataflowScene::Node& node = scene.nodes[index];
  const Rect area = scene.placement.nodes[index].moved(kMargin);
  if (light.visible()) {
    picture.add(Box{area, 6, mix(palette.raised, light, 0.16F), {light, 2}});
  } else {
    picture.add(Box{area, 6, palette.raised, {node.is_output ? palette.good : palette.border}});
  }
  picture.add(Box{Rect::at(area.min + Point{5, 7}, {3, kHeight - 14}), 1.5F, colour_of(node.role, palette)});

  const Point title = area.min + Point{kStripe + kPadding, 12};
  const Point detail = title + Point{0, 15};
  picture.add(Label{title, node.tensor.name, kTitleSize, palette.text, true});
  picture.add(Label{title + Point{text_width(node.tensor.name + " ", kTitleSize), 0}, node.op, kTitleSize,
                    mix(colour_of(node.role, palette), palette.text, 0.35F)});
  picture.add(Label{detail, node.type, kDetailSize, palette.muted});
  const std::string tags = tags_of(node, !scene.diagram.clusters.empty());
  if (!tags.empty()) {
    const std::string shown = tags.substr(1);
    picture.add(Label{{area.max.x - kPadding - text_width(shown, kDetailSize), detail.y},
                      shown,
                      kDetailSize,
                      node.is_output ? palette.good : palette.nth(node.segment),
                      true});
  }
  picture.hotspots.push_back({area, node.tip, node.tensor});
}

}  // namespace

Picture paint_dataflow(const DataflowScene& scene, const Highlights& highlights, const Palette& palette) {
  const std::set<int> selected = nodes_for(scene, {highlights.selected});
  const std::set<int> subjects = nodes_for(scene, highlights.subjects);
  Picture picture{.size = scene.placement.size + kMargin * 2};
  paint_frames(picture, scene, palette);
  paint_edges(picture, scene, selected, palette);
  for (int index = 0; index < length(scene.nodes); ++index) {
    const Colour as_subject = subjects.contains(index) ? palette.step : Colour{};
    paint_node(picture, scene, index, selected.contains(index) ? palette.selection : as_subject, palette);
  }
  return picture;
}

}  // namespace fusestep::viz
