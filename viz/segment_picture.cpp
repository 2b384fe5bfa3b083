#include "viz/segment_picture.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>
#include <ranges>

#include "engine/support/containers.h"
#include "engine/support/wording.h"
#include "viz/group_patches.h"
#include "viz/segment_facts.h"
#include "viz/segment_metrics.h"
#include "viz/text.h"
#include "viz/timeline.h"

namespace fusestep::viz {
namespace {

using namespace segment_metrics;
using Kind = SegmentScene::Node::Kind;

/// The merge that the step tries, unless a cut is selected.
const GroupEvent* attempt_in(const Compilation& compilation, const SegmentLook& look) {
  const Step* step = step_at(compilation, look.step);
  const bool tries = step != nullptr && step->grouping && step->grouping->kind == GroupEvent::Kind::Merge;
  return tries && look.part.kind != SegmentPart::Kind::Cut ? step->grouping.get() : nullptr;
}

std::vector<Culprit> culprits_in(const Compilation& compilation, const SegmentLook& look) {
  if (look.part.kind == SegmentPart::Kind::Cut)
    return compilation.segmentation->cuts.at(look.part.index).objection.culprits;
  const Step* step = step_at(compilation, look.step);
  const bool refused = step != nullptr && step->grouping && step->outcome == Outcome::Refused;
  return refused ? culprits_of(step->grouping->verdicts) : std::vector<Culprit>{};
}

/// A tensor that is computed in several segments has several nodes; one that scheduling added has its
/// origin's.
std::vector<int> nodes_for(const SegmentScene& scene, const Graph& graph, const TensorRef& ref) {
  std::vector<int> nodes;
  if (!ref.valid()) return nodes;
  for (const TensorId tensor : graph.tensors.ids()) {
    if (graph[tensor].name != ref.name && (!ref.origin.valid() || graph[tensor].origin != ref.origin))
      continue;
    nodes.insert(nodes.end(), scene.nodes_of[tensor].begin(), scene.nodes_of[tensor].end());
  }
  return nodes;
}

/// The nodes that the step is about: the candidate pair, or the subjects of a step of another stage.
std::vector<int> stepped_nodes(const SegmentScene& scene, const Compilation& compilation,
                               const SegmentLook& look) {
  constexpr int kMostSubjects = 4;
  std::vector<int> nodes;
  const auto add = [&](const std::vector<int>& more) { nodes.insert(nodes.end(), more.begin(), more.end()); };
  const Step* step = step_at(compilation, look.step);
  if (const GroupEvent* attempt = attempt_in(compilation, look)) {
    add(scene.nodes_of[attempt->first]);
    add(scene.nodes_of[attempt->second]);
  } else if (step != nullptr && !step->grouping && length(step->subjects) <= kMostSubjects &&
             !look.part.valid()) {
    for (const TensorRef& ref : subjects_at(compilation, look.step))
      add(nodes_for(scene, compilation.segmentation->graph, ref));
  }
  if (step != nullptr && step->segment >= 0)
    std::erase_if(nodes, [&](int node) { return scene.nodes[node].owner != step->segment; });
  return nodes;
}

/// `first` and `second` as one curve, with a straight piece over the gap between them.
Spline joined(Spline first, const Spline& second) {
  first.insert(first.end(), {first.back(), second.front()});
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Along the arrow between two nodes, through a cut's label too, if there is one.
Spline tie_between(const SegmentScene& scene, int upper, int lower) {
  const std::vector<Rect>& areas = scene.placement.nodes;
  if (areas[upper].min.y > areas[lower].min.y) std::swap(upper, lower);
  const std::vector<Diagram::Edge>& edges = scene.diagram.edges;
  const std::vector<Spline>& routes = scene.placement.edges;
  for (int index = 0; index < length(edges); ++index) {
    if (edges[index].from != upper) continue;
    if (edges[index].to == lower) return routes[index];
    const SegmentScene::Node& next = scene.nodes[edges[index].to];
    if (next.kind == Kind::Chip && edges[next.edge + 1].to == lower)
      return joined(routes[index], routes[next.edge + 1]);
  }
  if (areas[upper].max.y < areas[lower].min.y) return descent(areas[upper].bottom(), areas[lower].top());
  return bridge(areas[upper].top(), areas[lower].top(), areas[upper].min.y - 11);
}

/// A place on the curve that is well clear of its ends.
Point middle_of_longest_piece(const Spline& spline) {
  size_t best = 0;
  const auto span = [&](size_t start) {
    const Point way = spline[start + 3] - spline[start];
    return std::hypot(way.x, way.y);
  };
  for (size_t start = 3; start + 3 < spline.size(); start += 3)
    best = span(start) > span(best) ? start : best;
  return (spline[best] + spline[best + 3] + (spline[best + 1] + spline[best + 2]) * 3) * 0.125F;
}

class SegmentPainter {
 public:
  SegmentPainter(const SegmentScene& scene, const Compilation& compilation, const SegmentLook& look,
                 const Palette& palette)
      : scene_(scene),
        segmentation_(*compilation.segmentation),
        history_(scene.history),
        look_(look),
        palette_(palette),
        step_(step_at(compilation, look.step)),
        attempt_(attempt_in(compilation, look)),
        lights_(scene.nodes.size()),
        picture_{.size = scene.placement.size} {
    for (const int node : stepped_nodes(scene, compilation, look)) lights_[node] = palette.step;
    for (const Culprit& culprit : culprits_in(compilation, look)) {
      for (const int node : scene.nodes_of[culprit.tensor]) {
        culprits_[node].push_back(culprit);
        if (!lights_[node].visible()) lights_[node] = palette.bad;
      }
    }
    for (const int node : nodes_for(scene, segmentation_.graph, look.selected))
      lights_[node] = palette.selection;
  }

  Picture paint() && {
    for (int segment = 0; segment < length(scene_.frames); ++segment) paint_frame(segment);
    paint_group_patches(picture_, scene_, look_, attempt_, palette_);
    for (int edge = 0; edge < length(scene_.edge_cuts); ++edge) paint_edge(edge);
    if (attempt_ != nullptr) paint_attempt();
    for (int segment = 0; segment < length(scene_.frames); ++segment) paint_title(segment);
    for (int node = 0; node < length(scene_.nodes); ++node) paint_node(node);
    return std::move(picture_);
  }

 private:
  [[nodiscard]] const Rect& area_of(int node) const { return scene_.placement.nodes[node]; }
  [[nodiscard]] bool is_final(int segment) const { return look_.step >= history_.final_step(segment); }

  [[nodiscard]] bool stands(int cut) const {
    const Cut& which = segmentation_.cuts[cut];
    return look_.part == SegmentPart::cut(cut) || is_final(which.to) ||
           (which.step >= 0 && look_.step >= which.step);
  }

  [[nodiscard]] Stroke frame_outline(int segment) const {
    const bool stepped = step_ != nullptr && step_->grouping && step_->grouping->segment == segment;
    if (look_.part == SegmentPart::segment(segment)) return {palette_.selection, 2.5F};
    if (stepped) return {palette_.step, 2.5F};
    return is_final(segment) ? Stroke{palette_.nth(segment).faded(0.7F)} : Stroke{palette_.border, 1, true};
  }

  void paint_frame(int segment) {
    const SegmentScene::Frame& frame = scene_.frames[segment];
    if (frame.card >= 0 || !look_.sees(frame.area)) return;
    if (is_final(segment) || look_.part == SegmentPart::segment(segment))
      picture_.add(Box{frame.area, 10, palette_.nth(segment).faded(0.08F), frame_outline(segment)});
    if (is_final(segment))
      picture_.hotspots.push_back({.area = frame.area, .part = SegmentPart::segment(segment)});
  }

  void paint_edge(int index) {
    const Diagram::Edge& edge = scene_.diagram.edges[index];
    const int cut = scene_.edge_cuts[index];
    const bool selected = is_selected_box(edge.from) || is_selected_box(edge.to) ||
                          (cut >= 0 && look_.part == SegmentPart::cut(cut));
    const bool is_cut = cut >= 0 && stands(cut);
    const bool far = cut >= 0 && edge.unrouted;
    if (far && !selected && !is_end_selected(cut)) return;
    const Spline& route = scene_.placement.edges[index];
    if (!look_.sees(bounds_of(route))) return;

    Stroke stroke = is_cut ? Stroke{palette_.bad.faded(0.8F), 1.5F, look_.lettered && !far}
                           : Stroke{palette_.faint, 1.2F};
    if (edge.unrouted) stroke.colour = stroke.colour.faded(far ? 0.6F : 0.2F);
    if (selected) stroke = {palette_.selection, 2.2F, stroke.dashed};
    if (scene_.nodes[edge.to].kind == Kind::Chip || !look_.lettered) {
      picture_.add(Curve{route, stroke});
    } else {
      picture_.add_arrow({route, stroke});
    }
    if (is_cut && !far)
      picture_.hotspots.push_back({.area = bounds_of(route), .part = SegmentPart::cut(cut), .path = route});
  }

  [[nodiscard]] bool is_selected_box(int node) const {
    return lights_[node] == palette_.selection && scene_.nodes[node].kind != Kind::Card;
  }

  [[nodiscard]] bool is_end_selected(int cut) const {
    const Cut& which = segmentation_.cuts[cut];
    return look_.part == SegmentPart::segment(which.from) || look_.part == SegmentPart::segment(which.to);
  }

  /// Ties the pair together, with a cross on the tie if it is refused.
  void paint_attempt() {
    const int first = scene_.nodes_of[attempt_->first].at(0);
    const int second = scene_.nodes_of[attempt_->second].at(0);
    if (first == second) return;
    const Spline tie = tie_between(scene_, first, second);
    picture_.add(Curve{tie, {palette_.step, 3}});
    if (step_->outcome != Outcome::Refused) return;
    const Point at = middle_of_longest_piece(tie);
    picture_.add(Box{Rect::around(at, {18, 18}), 9, palette_.bad});
    for (const Point arm : {Point{4, 4}, Point{4, -4}})
      picture_.add(Curve{straight(at - arm, at + arm), {palette_.backdrop, 2}});
  }

  void paint_title(int segment) {
    const SegmentScene::Frame& frame = scene_.frames[segment];
    if (frame.card < 0 && is_final(segment) && look_.sees(frame.area)) paint_heading(segment);
  }

  /// The triangle that folds the segment, and its title.
  void paint_heading(int segment) {
    const SegmentScene::Frame& frame = scene_.frames[segment];
    const bool collapsed = frame.card >= 0;
    const Rect corner = Rect::at(frame.area.min, {kFoldWidth, kTitleHeight});
    const Rect title{{corner.max.x, corner.min.y}, {frame.area.max.x, corner.max.y}};
    picture_.hotspots.push_back(
        {.area = collapsed ? frame.area : title,
         .tip = fmt::format("{}\n{}\n{}", frame.title, frame.summary, frame.highlights),
         .part = SegmentPart::segment(segment)});
    picture_.hotspots.push_back({.area = corner,
                                 .tip = collapsed ? "Expand" : "Collapse",
                                 .part = SegmentPart::segment(segment),
                                 .folds = true});
    if (!look_.lettered) return;
    const Colour colour = is_final(segment) ? palette_.nth(segment) : palette_.muted;
    const Point at = corner.centre() + Point{2, 1};
    const Point along = collapsed ? Point{4, 0} : Point{0, 4};
    const Point across = collapsed ? Point{0, 5} : Point{5, 0};
    picture_.add(Arrowhead{{at + along, at - along + across, at - along - across}, colour});
    const std::string words = is_final(segment) ? frame.title : fmt::format("to be segment {}", segment);
    picture_.add(Label{{title.min.x, at.y}, words, kSegmentTitleSize, colour, true});
  }

  void paint_node(int index) {
    const SegmentScene::Node& node = scene_.nodes[index];
    if (!look_.sees(area_of(index))) return;
    if (node.kind == Kind::Card) return paint_card(index);
    if (node.kind == Kind::Chip) return paint_chip(index);
    BoxLook look{.light = lights_[index], .lettered = look_.lettered};
    if (const auto found = culprits_.find(index); found != culprits_.end()) {
      for (const Culprit& culprit : found->second)
        look.conflicting_dims.insert(look.conflicting_dims.end(), culprit.dims.begin(), culprit.dims.end());
      picture_.add(Box{area_of(index).grown(4), 9, palette_.bad.faded(0.55F)});
    }
    paint_box(picture_, node.box, area_of(index), look, palette_);
    picture_.hotspots.push_back({area_of(index), node.box.tip, node.box.tensor});
  }

  void paint_chip(int index) {
    const int cut = scene_.nodes[index].owner;
    const Rect& area = area_of(index);
    const int arrival = scene_.nodes[index].edge;
    const bool far = scene_.diagram.edges[arrival].unrouted;
    if (!stands(cut) && !far) {
      const Spline gap =
          straight(scene_.placement.edges[arrival].back(), scene_.placement.edges[arrival + 1].front());
      return picture_.add(Curve{gap, {palette_.faint, 1.2F}});
    }
    if (!stands(cut)) {
      picture_.add(Box{area, kChipHeight / 2, palette_.raised, {palette_.border}});
      const std::string& name = segmentation_.graph[segmentation_.cuts[cut].tensors.front()].name;
      if (look_.lettered)
        picture_.add_centred({area.centre(), elide(name, columns(scene_.cut_labels[cut])), kSegmentDetailSize,
                              palette_.muted});
      return;
    }
    const Colour colour = look_.part == SegmentPart::cut(cut) ? palette_.selection : palette_.bad;
    picture_.add(Box{area, kChipHeight / 2, mix(palette_.raised, colour, 0.18F), {colour, 1.2F}});
    if (look_.lettered) {
      picture_.add_centred({area.centre(), scene_.cut_labels[cut], kSegmentDetailSize,
                            mix(colour, palette_.text, 0.3F), true});
    }
    picture_.hotspots.push_back(
        {.area = area, .tip = segmentation_.cuts[cut].reason, .part = SegmentPart::cut(cut)});
  }

  void paint_card(int index) {
    const int segment = scene_.nodes[index].owner;
    const SegmentScene::Frame& frame = scene_.frames[segment];
    const bool lit = lights_[index].visible() && look_.part != SegmentPart::segment(segment);
    const Colour fill = mix(palette_.raised, palette_.nth(segment), is_final(segment) ? 0.14F : 0);
    picture_.add(Box{frame.area, 8, fill, lit ? Stroke{lights_[index], 2.5F} : frame_outline(segment)});
    paint_heading(segment);
    if (!look_.lettered) {
      const Segment& its = segmentation_.segments[segment];
      const std::string headline = fmt::format("{} {}", segment_tag(segmentation_, segment),
                                               its.nvfuser ? its.nvfuser->scheduler : its.scheduler);
      return picture_.add_headline(Rect::around(frame.area.centre(), {frame.area.width(), 44}), headline,
                                   palette_.text);
    }

    const Point line = frame.area.min + Point{kSegmentPadding, kTitleHeight + 8};
    if (is_final(segment) || look_.step < history_.first_step()) {
      picture_.add(Label{line, frame.summary, kSegmentDetailSize, palette_.text});
    } else {
      paint_progress(segment, line);
    }
    std::vector<std::string> accused;
    if (const auto found = culprits_.find(index); found != culprits_.end()) {
      for (const Culprit& culprit : found->second)
        accused.push_back(culprit_text(segmentation_.graph, culprit));
    }
    picture_.add(accused.empty()
                     ? Label{line + Point{0, 15}, frame.highlights, kSegmentDetailSize, palette_.muted}
                     : Label{line + Point{0, 15},
                             elide(fmt::to_string(fmt::join(accused, ", ")), kCardColumns),
                             kSegmentDetailSize, palette_.bad, true});
  }

  /// A card's groups so far, as a bar with a piece for each.
  void paint_progress(int segment, Point start) {
    const std::vector<TensorId>& members = segmentation_.segments[segment].members;
    std::map<TensorId, int> groups;
    for (const TensorId member : members) ++groups[history_.leader(member, look_.step)];
    const std::string words = counted(length(groups), "group");
    picture_.add(Label{start, words, kSegmentDetailSize, palette_.text});
    float x = start.x + text_width("000 groups ", kSegmentDetailSize);
    const float per_op = (scene_.frames[segment].area.max.x - kSegmentPadding - x) / float(members.size());
    for (const auto& [leader, ops] : groups) {
      const float width = per_op * float(ops);
      picture_.add(Box{Rect::at({x, start.y - 4}, {std::max(width - 2, width / 2), 8}), 0,
                       group_colour(history_, leader, segment, look_.step, palette_)});
      x += width;
    }
  }

  const SegmentScene& scene_;
  const Segmentation& segmentation_;
  const GroupHistory& history_;
  const SegmentLook& look_;
  const Palette& palette_;
  const Step* step_;
  const GroupEvent* attempt_;
  std::vector<Colour> lights_;                    // By node.
  std::map<int, std::vector<Culprit>> culprits_;  // By node; a card may hold several.
  Picture picture_;
};

}  // namespace

Picture paint_segments(const SegmentScene& scene, const Compilation& compilation, const SegmentLook& look,
                       const Palette& palette) {
  return SegmentPainter(scene, compilation, look, palette).paint();
}

std::vector<Rect> opening_areas(const SegmentScene& scene) {
  std::vector<Rect> areas;
  const auto chip = std::ranges::find(scene.nodes, Kind::Chip, &SegmentScene::Node::kind);
  if (chip != scene.nodes.end()) areas.push_back(scene.placement.nodes[chip - scene.nodes.begin()]);
  for (const SegmentScene::Frame& frame : scene.frames | std::views::take(2)) areas.push_back(frame.area);
  return areas;
}

std::vector<Rect> areas_of_interest(const SegmentScene& scene, const Compilation& compilation,
                                    const SegmentLook& look, bool follow_tensor) {
  std::vector<int> nodes;
  if (follow_tensor) nodes = nodes_for(scene, compilation.segmentation->graph, look.selected);
  if (nodes.empty() && look.part.kind == SegmentPart::Kind::Segment)
    return {scene.frames.at(look.part.index).area};
  for (int node = 0; node < length(scene.nodes); ++node) {
    if (scene.nodes[node].kind == Kind::Chip && look.part == SegmentPart::cut(scene.nodes[node].owner))
      nodes.push_back(node);
  }
  if (nodes.empty()) nodes = stepped_nodes(scene, compilation, look);
  for (const Culprit& culprit : culprits_in(compilation, look))
    nodes.insert(nodes.end(), scene.nodes_of[culprit.tensor].begin(), scene.nodes_of[culprit.tensor].end());

  std::vector<Rect> areas;
  areas.reserve(nodes.size());
  for (const int node : nodes) areas.push_back(scene.placement.nodes[node]);
  const Step* step = step_at(compilation, look.step);
  if (areas.empty() && step != nullptr && step->grouping && step->grouping->segment >= 0)
    areas.push_back(scene.frames.at(step->grouping->segment).area);
  return areas;
}

}  // namespace fusestep::viz
