#include "viz/domain_picture.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "engine/ir/printer.h"
#include "engine/support/containers.h"
#include "engine/transform/axis_classes.h"
#include "viz/domain_card.h"
#include "viz/replay_progress.h"
#include "viz/text.h"

namespace fusestep::viz {
namespace {

using namespace domain_metrics;
using Node = DomainCard::Node;
using Event = ReplayEvent::Kind;

enum class Presence { Absent, Greyed, Live };

/// Numbers the classes that have several members among the scene's axes, from left to right.
std::map<AxisId, int> class_numbers(const DomainScene& scene, const Graph& now, AxisColours colours) {
  if (colours == AxisColours::Kind) return {};
  const AxisClasses classes = colours == AxisColours::Exact       ? exact_classes(now)
                              : colours == AxisColours::Broadcast ? broadcast_classes(now)
                                                                  : loop_classes(now);
  std::vector<AxisId> order;
  std::map<AxisId, std::vector<AxisId>> members;
  for (const DomainCard& card : scene.cards) {
    for (const Node& node : card.nodes) {
      if (node.kind != Node::Kind::Axis || node.axis.index >= classes.size()) continue;
      add_once(order, classes[node.axis]);
      members[classes[node.axis]].push_back(node.axis);
    }
  }
  std::erase_if(order, [&](AxisId first) { return members[first].size() < 2; });
  std::map<AxisId, int> numbers;
  for (int number = 0; number < length(order); ++number) {
    for (const AxisId axis : members[order[number]]) numbers[axis] = number;
  }
  return numbers;
}

/// What all the cards of one picture are painted from.
struct Sheet {
  const Graph& now;
  const DomainStyle& style;
  const Palette& palette;
  ReplayProgress replay;
  std::map<AxisId, int> classes;
  std::set<AxisId> fresh;  ///< The axes that the current step made or is about.
  Picture picture;

  [[nodiscard]] bool at(Event kind) const {
    return replay.current != nullptr && replay.current->kind == kind;
  }
};

class CardPainter {
 public:
  CardPainter(Sheet& sheet, const DomainCard& card)
      : sheet_(sheet),
        picture_(sheet.picture),
        palette_(sheet.palette),
        card_(card),
        tensor_(sheet.now[card.tensor]),
        live_(sheet.now, tensor_, card.swizzles) {}

  void paint_frame() {
    const bool selected = sheet_.style.selected.name == tensor_.name;
    const Rect& area = card_.area;
    picture_.add(Box{
        area, 9, palette_.surface, {selected ? palette_.selection : palette_.border, selected ? 1.6F : 1}});
    const Point title = area.min + Point{kPadding, 17};
    const std::string op = tensor_.is_input() ? "input" : op_text(sheet_.now, card_.tensor);
    const int room = int((area.width() - 2 * kPadding) / (kTitleSize * kCharacterWidth));
    const std::string name = elide(tensor_.name, room - 8);
    picture_.add(Label{title, name, kTitleSize, palette_.text, true});
    picture_.add(Label{title + Point{text_width(name + " ", kTitleSize), 0},
                       elide("= " + op, room - columns(name) - 1), kTitleSize, palette_.muted});
    paint_role(title + Point{0, 18});
    if (!tensor_.root.empty()) paint_row_name("root", card_.find(tensor_.root[0])->centre().y);
    paint_row_name(tensor_.loop.empty() ? "no loops" : "loop", card_.area.max.y - kFooter - kAxisHeight / 2);
    picture_.hotspots.push_back({area, "", ref_of(sheet_.now, card_.tensor)});
  }

  void paint_contents() {
    for (int index = 0; index < length(card_.diagram.edges); ++index) paint_edge(index);
    for (int position = 0; position < length(tensor_.loop); ++position) paint_way_to_slot(position);
    for (int index = 0; index < length(card_.nodes); ++index) {
      const Node& node = card_.nodes[index];
      if (presence(node) == Presence::Absent || node.kind == Node::Kind::Exit) continue;
      node.kind == Node::Kind::Axis ? paint_axis(node, card_.placement.nodes[index])
                                    : paint_pill(node, card_.placement.nodes[index]);
    }
    paint_compute_at();
    for (int position = 0; position < length(tensor_.loop); ++position) paint_slot(position);
  }

 private:
  [[nodiscard]] Presence presence(const Node& node) const {
    if (node.kind == Node::Kind::Exit) return Presence::Absent;
    if (node.kind == Node::Kind::Skipped) {
      return sheet_.replay.skipped.contains(node.transform) ? Presence::Greyed : Presence::Absent;
    }
    if (node.kind == Node::Kind::Swizzle)
      return live_.axes.contains(node.axis) ? Presence::Live : Presence::Absent;
    const bool is_axis = node.kind == Node::Kind::Axis;
    if (is_axis ? live_.axes.contains(node.axis) : contains(live_.transforms, node.transform))
      return Presence::Live;
    const auto made_it = [&](TransformId dropped) {
      return is_axis ? contains(sheet_.now[dropped].outputs, node.axis) : dropped == node.transform;
    };
    return std::ranges::any_of(card_.initial_history, made_it) ? Presence::Greyed : Presence::Absent;
  }

  /// Where the user should look: a colour for what the replay has touched, and none for the rest.
  [[nodiscard]] Colour light_of(const Node& node) const {
    const ReplayProgress& replay = sheet_.replay;
    if (node.kind == Node::Kind::Axis) return replay.marked.contains(node.axis) ? palette_.step : Colour{};
    if (node.kind != Node::Kind::Transform) return {};
    if (replay.influenced.contains(node.transform)) return palette_.step;
    const bool repeated = replay.applied.contains(node.transform) || replay.reused.contains(node.transform);
    return repeated ? palette_.good : Colour{};
  }

  void paint_role(Point at) {
    std::string role;
    if (const ReplayEvent* begin = sheet_.replay.begin)
      role = begin->model == card_.tensor ? "model" : "target";
    if (!role.empty()) {
      picture_.add(Label{at, role, kDetailSize, role == "model" ? palette_.step : palette_.good, true});
      at.x += text_width(role + " ", kDetailSize);
    }
    const std::string_view kind = is_output(sheet_.now, card_.tensor) ? "output, " : "";
    picture_.add(Label{at,
                       fmt::format("{}{}{} memory", role.empty() ? "" : "· ", kind, name_of(tensor_.memory)),
                       kDetailSize, palette_.muted});
  }

  void paint_row_name(const std::string& name, float y) {
    picture_.add(Label{{card_.area.min.x + 8, y}, name, kDetailSize, palette_.faint});
    picture_.terms.push_back(
        {Rect::at({card_.area.min.x + 4, y - 9}, {text_width(name, kDetailSize) + 8, 18}), name});
  }

  void paint_edge(int index) {
    const Node& from = card_.nodes[card_.diagram.edges[index].from];
    const Node& to = card_.nodes[card_.diagram.edges[index].to];
    const Presence shown = std::min(presence(from), presence(to));
    if (shown == Presence::Absent) return;
    const bool into_pill = from.kind == Node::Kind::Axis;
    const Node& pill = into_pill ? to : from;
    Stroke stroke{palette_.faint, 1.2F, shown == Presence::Greyed};
    const Colour light = light_of(pill);
    const bool carries_influence = light != palette_.step || light_of(into_pill ? from : to).visible();
    if (light.visible() && carries_influence) stroke = {light, 2};
    picture_.add(Curve{card_.placement.edges[index], stroke});
  }

  /// Down the axis's lane if it has one. If not, a later step transforms it, so the room below is still
  /// empty.
  void paint_way_to_slot(int position) {
    const AxisId axis = tensor_.loop[position].axis;
    Spline way{card_.find(axis)->bottom()};
    for (int index = 0; index < length(card_.diagram.edges); ++index) {
      const Node& end = card_.nodes[card_.diagram.edges[index].to];
      if (end.kind == Node::Kind::Exit && end.axis == axis) way = card_.placement.edges[index];
    }
    const Point exit{way.back().x, card_.first_slot.min.y - kStripBand};
    for (const Spline& piece : {straight(way.back(), exit), descent(exit, card_.slot(position).top())}) {
      way.insert(way.end(), piece.begin() + 1, piece.end());
    }
    const bool marked = sheet_.replay.marked.contains(axis) && position < sheet_.replay.begin->position;
    picture_.add(Curve{way, marked ? Stroke{palette_.step, 2} : Stroke{palette_.faint.faded(0.7F), 1}});
  }

  void paint_halo(const Rect& area, float radius, Colour colour) {
    picture_.add(Box{area.grown(4), radius + 4, colour.faded(0.28F)});
  }

  /// The box and the first line, which an axis has both in the graph and in the strip.
  void paint_axis_box(const Node& node, const Rect& area, bool lit) {
    const IterDomain& axis = sheet_.now[node.axis];
    const auto number = sheet_.classes.find(node.axis);
    const bool by_kind = sheet_.style.colours == AxisColours::Kind;
    const Colour colour = by_kind                          ? palette_.of(axis.kind)
                          : number == sheet_.classes.end() ? palette_.faint
                                                           : palette_.nth(number->second);
    Stroke outline{colour.faded(0.75F), 1, axis.is_broadcast()};
    if (lit) outline = {palette_.step, 2, axis.is_broadcast()};
    if (node.axis == sheet_.style.selected_axis) outline = {palette_.selection, 2.5F};
    if (sheet_.fresh.contains(node.axis))
      paint_halo(area, 5, sheet_.at(Event::Apply) ? palette_.good : palette_.step);
    picture_.add(Box{area, 5, mix(palette_.raised, colour, by_kind ? 0.1F : 0.22F), outline});

    const Point start{area.centre().x - text_width(node.title + " " + node.extent, kAxisSize) / 2,
                      area.min.y + 12};
    picture_.add(Label{start, node.title, kAxisSize, by_kind ? colour : palette_.text});
    picture_.add(Label{start + Point{text_width(node.title + " ", kAxisSize), 0}, node.extent, kAxisSize,
                       palette_.text, true});
    if (number != sheet_.classes.end()) {
      const Point corner = area.min + Point{1, -1};
      picture_.add(Box{Rect::around(corner, {14, 14}), 7, colour});
      picture_.add_centred(
          {corner, std::string(1, char('A' + number->second % 26)), 10, palette_.backdrop, true});
    }
    picture_.hotspots.push_back({area, node.tip, ref_of(sheet_.now, card_.tensor), node.axis});
  }

  void paint_axis(const Node& node, const Rect& area) {
    if (presence(node) == Presence::Greyed) {
      picture_.add(Box{area, 5, palette_.surface, {palette_.faint, 1, true}});
      picture_.add_centred({area.centre(), node.title + " " + node.extent, kAxisSize, palette_.faint});
      return;
    }
    paint_axis_box(node, area, light_of(node).visible());
    picture_.add_centred({area.bottom() - Point{0, 11}, node.detail, kDetailSize, palette_.muted});
    if (contains(tensor_.logical, node.axis) && !contains(tensor_.root, node.axis))
      paint_tag(area.moved({-6, area.height() + 5}), "logical", palette_.muted);
  }

  /// A word on the top right corner of a node.
  void paint_tag(const Rect& area, const std::string& word, Colour colour) {
    const Point size{text_width(word, 9) + 6, 11};
    const Rect tag = Rect::at({area.max.x - size.x + 10, area.min.y - 9}, size);
    picture_.add(Box{tag, 3, palette_.surface});
    picture_.add_centred({tag.centre(), word, 9, colour, true});
  }

  void paint_pill(const Node& node, const Rect& area) {
    const ReplayProgress& replay = sheet_.replay;
    const bool skipped = replay.skipped.contains(node.transform);
    const bool greyed = skipped || presence(node) == Presence::Greyed;
    const Colour light = greyed ? Colour{} : light_of(node);
    const ReplayEvent* event = replay.current;
    if (event != nullptr && (event->transform == node.transform || event->counterpart == node.transform)) {
      paint_halo(area, area.height() / 2, light.visible() ? light : palette_.muted);
    }
    const Stroke plain{greyed ? palette_.faint : palette_.border, 1, greyed};
    const Colour fill = greyed            ? palette_.surface
                        : light.visible() ? mix(palette_.raised, light, 0.16F)
                                          : palette_.raised;
    picture_.add(Box{area, area.height() / 2, fill, light.visible() ? Stroke{light, 1.6F} : plain});
    picture_.add_centred({area.centre(), node.title, kDetailSize, greyed ? palette_.faint : palette_.text});

    if (skipped) {
      if (node.kind == Node::Kind::Transform) paint_tag(area, "skipped", palette_.muted);
    } else if (greyed) {
      paint_tag(area, "dropped", palette_.bad);
    } else if (light == palette_.good) {
      paint_tag(area, replay.reused.contains(node.transform) ? "reused" : "applied", palette_.good);
    }
    picture_.hotspots.push_back({area, node.tip, ref_of(sheet_.now, card_.tensor)});
  }

  void paint_slot(int position) {
    const LoopAxis& loop = tensor_.loop[position];
    const Node& node = *std::ranges::find(card_.nodes, loop.axis, &Node::axis);
    const Rect area = card_.slot(position);
    const auto in_pair = [&](const auto& pair) { return pair.second == loop.axis; };
    paint_axis_box(node, area,
                   light_of(node).visible() || std::ranges::any_of(sheet_.replay.matched, in_pair));
    const bool bound = loop.parallel != ParallelType::Serial;
    picture_.add_centred({area.bottom() - Point{0, 11}, std::string(name_of(loop.parallel)), kDetailSize,
                          palette_.of(loop.parallel), bound});
    picture_.hotspots.back().tip += fmt::format("\nloop {} of {}", position, tensor_.name);
  }

  /// The line after the loops that the tensor shares with its consumers, and a replay's position on its
  /// model.
  void paint_compute_at() {
    const ReplayEvent* begin = sheet_.replay.begin;
    if (begin != nullptr && begin->model == card_.tensor && begin->position != tensor_.compute_at) {
      paint_position(std::min(begin->position, length(tensor_.loop)), "position", palette_.step, 22);
    }
    if (tensor_.compute_at > 0) paint_position(tensor_.compute_at, "compute-at", palette_.compute_at, 11);
  }

  void paint_position(int position, std::string_view name, Colour colour, float drop) {
    if (position == 0) return;
    const Rect last = card_.slot(position - 1);
    const float x = last.max.x + kSlotGap / 2;
    const float y = last.max.y + drop;
    const std::string text = fmt::format("{} {}", name, position);
    picture_.add(Box{{card_.first_slot.min - Point{3, 3}, {x, last.max.y + 3}}, 3, colour.faded(0.2F)});
    picture_.add(Curve{straight({x, last.min.y - 9}, {x, y + 5}), {colour, 2.5F}});
    const float width = text_width(text, kDetailSize);
    const bool fits_right = x + width + 10 < card_.area.max.x;
    const Point start{fits_right ? x + 6 : x - 6 - width, y};
    picture_.add(Label{start, text, kDetailSize, colour, true});
    picture_.terms.push_back({Rect::at(start - Point{0, 7}, {width, 14}), std::string(name)});
  }

  Sheet& sheet_;
  Picture& picture_;
  const Palette& palette_;
  const DomainCard& card_;
  const Tensor& tensor_;
  Lineage live_;
};

void paint_root_map(Sheet& sheet, const DomainScene& scene) {
  for (const RootLink& link : scene.links) {
    const bool mapped = contains(sheet.replay.mapped, std::pair(link.left, link.right)) ||
                        contains(sheet.replay.mapped, std::pair(link.right, link.left));
    Stroke stroke{sheet.palette.muted.faded(0.8F), 1.1F, true};
    if (mapped) stroke = {sheet.palette.step, 2};
    const AxisId picked = sheet.style.selected_axis;
    if (link.left == picked || link.right == picked) stroke = {sheet.palette.selection, 2};
    sheet.picture.add(Curve{link.route, stroke});
  }
}

/// An arrow from the model's transform to its repetition on the target.
void paint_repetition(Sheet& sheet, const DomainScene& scene) {
  if ((!sheet.at(Event::Apply) && !sheet.at(Event::Reuse)) || scene.cards.size() != 2) return;
  const bool model_is_left = scene.cards[0].tensor == sheet.replay.begin->model;
  const Rect* source = scene.cards[model_is_left ? 0 : 1].find(sheet.replay.current->transform);
  const Rect* copy = scene.cards[model_is_left ? 1 : 0].find(sheet.replay.current->counterpart);
  if (source == nullptr || copy == nullptr) return;
  // It runs under the row of transforms, so that it does not seem to join those in between.
  const Point from{model_is_left ? source->max.x - 12 : source->min.x + 12, source->max.y};
  const Point to{model_is_left ? copy->min.x + 12 : copy->max.x - 12, copy->max.y + 1};
  sheet.picture.add_arrow({bridge(from, to, std::max(from.y, to.y) + 12), {sheet.palette.good, 1.6F, true}});
}

std::set<AxisId> fresh_axes(const Step* step, int segment) {
  if (step == nullptr || step->segment != segment || segment < 0) return {};
  if (!step->replay) return {step->axes.begin(), step->axes.end()};
  const ReplayEvent& event = *step->replay;
  if (event.kind == Event::Begin || event.kind == Event::Skip || event.kind == Event::Drop) return {};
  std::set<AxisId> axes(step->axes.begin(), step->axes.end());
  for (const auto& pair : event.pairs) axes.insert(pair.second);
  return axes;
}

}  // namespace

Picture paint_domains(const DomainScene& scene, const Compilation& compilation, const Graph& now, int step,
                      const DomainStyle& style, const Palette& palette) {
  Sheet sheet{.now = now,
              .style = style,
              .palette = palette,
              .classes = class_numbers(scene, now, style.colours),
              .fresh = fresh_axes(step_at(compilation, step), scene.focus.moment.segment),
              .picture = {.size = scene.size}};
  if (scene.focus.replay) sheet.replay = replay_progress(compilation.trace, *scene.focus.replay, step);

  for (const DomainCard& card : scene.cards) CardPainter(sheet, card).paint_frame();
  paint_root_map(sheet, scene);
  paint_repetition(sheet, scene);
  for (const DomainCard& card : scene.cards) CardPainter(sheet, card).paint_contents();
  if (!style.lettered) {
    std::erase_if(sheet.picture.shapes,
                  [](const Figure& shape) { return std::holds_alternative<Label>(shape); });
    for (const DomainCard& card : scene.cards)
      sheet.picture.add_headline(Rect::at(card.area.min, {card.area.width(), kHeader}), now[card.tensor].name,
                                 palette.text);
  }
  return std::move(sheet.picture);
}

}  // namespace fusestep::viz
