#include "viz/group_patches.h"

#include <functional>

#include "engine/support/containers.h"
#include "engine/support/union_find.h"

namespace fusestep::viz {
namespace {

constexpr float kReach = 6;  // Of a patch, beyond its boxes.
constexpr float kRim = 2;

/// A piece of a patch that joins two boxes.
struct Band {
  int node = 0;  // One of the two.
  Spline path;
  float width = 0;
};

/// For each node, the leader of its group; invalid unless it is an op of a group that still grows.
std::vector<TensorId> leaders_at(const SegmentScene& scene, int step) {
  std::vector<TensorId> leaders;
  leaders.reserve(scene.nodes.size());
  for (const SegmentScene::Node& node : scene.nodes) {
    const bool grows =
        node.kind == SegmentScene::Node::Kind::Op && step < scene.history.final_step(node.owner);
    leaders.push_back(grows ? scene.history.leader(node.tensor, step) : TensorId{});
  }
  return leaders;
}

/// Bands follow a group's arrows. Where those leave it in pieces, as two readers of one tensor are, a thin
/// band joins the pair that merged.
std::vector<Band> bands_of(const SegmentScene& scene, const SegmentLook& look,
                           const std::vector<TensorId>& leaders) {
  std::vector<Band> bands;
  UnionFind pieces(length(scene.nodes));
  for (int index = 0; index < length(scene.diagram.edges); ++index) {
    const Diagram::Edge& edge = scene.diagram.edges[index];
    if (!leaders[edge.from].valid() || leaders[edge.from] != leaders[edge.to]) continue;
    pieces.join(edge.from, edge.to);
    const Spline& route = scene.placement.edges[index];
    if (look.sees(bounds_of(route))) bands.push_back({edge.from, route, 2 * kReach});
  }
  for (const auto& [first, second, step] : scene.history.joins()) {
    if (step > look.step) break;
    const int from = scene.nodes_of[first].at(0);
    const int to = scene.nodes_of[second].at(0);
    if (!leaders[from].valid() || !pieces.join(from, to)) continue;
    Spline path = straight(scene.placement.nodes[from].centre(), scene.placement.nodes[to].centre());
    if (look.sees(bounds_of(path))) bands.push_back({from, std::move(path), kReach});
  }
  return bands;
}

}  // namespace

Colour group_colour(const GroupHistory& history, TensorId op, int segment, int step, const Palette& palette) {
  const TensorId leader = history.leader(op, step);
  if (leader == history.leader(op, history.last_step())) return palette.nth(segment);
  return palette.nth(segment + 1 + leader.index % (length(palette.series) - 1));
}

void paint_group_patches(Picture& picture, const SegmentScene& scene, const SegmentLook& look,
                         const GroupEvent* attempt, const Palette& palette) {
  const GroupHistory& history = scene.history;
  if (look.step < history.first_step() || look.step >= history.last_step()) return;
  const std::vector<TensorId> leaders = leaders_at(scene, look.step);
  const std::vector<Band> bands = bands_of(scene, look, leaders);

  // Layers are opaque, so that a group's pieces run together, and a larger layer below one leaves a rim.
  const auto paint_layer = [&](float extra, const std::function<Colour(int node)>& colour_of) {
    for (const Band& band : bands) {
      if (const Colour colour = colour_of(band.node); colour.visible())
        picture.add(Curve{band.path, {colour, band.width + 2 * extra}});
    }
    for (int node = 0; node < length(leaders); ++node) {
      const Rect area = scene.placement.nodes[node].grown(kReach + extra);
      const Colour colour = leaders[node].valid() && look.sees(area) ? colour_of(node) : Colour{};
      if (colour.visible()) picture.add(Box{area, 10 + extra, colour});
    }
  };
  if (attempt != nullptr) {
    const std::array pair = {history.leader(attempt->first, look.step),
                             history.leader(attempt->second, look.step)};
    paint_layer(kRim, [&](int node) { return contains(pair, leaders[node]) ? palette.step : Colour{}; });
  }
  paint_layer(0, [&](int node) {
    return mix(palette.backdrop,
               group_colour(history, leaders[node], scene.nodes[node].owner, look.step, palette), 0.42F);
  });
}

}  // namespace fusestep::viz
