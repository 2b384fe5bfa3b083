#include "app/window/panels/steps.h"

#include <fmt/format.h>
#include <imgui_stdlib.h>

#include <cmath>

#include "app/window/step_commands.h"
#include "app/window/widgets/controls.h"
#include "engine/support/containers.h"

namespace fusestep::window {
namespace {

Colour colour_of(Outcome outcome, const viz::Palette& colours) {
  if (outcome == Outcome::Done) return colours.text;
  return outcome == Outcome::Skipped ? colours.faint : colours.bad;
}

void draw_expander(Point centre, bool open, Colour colour) {
  const float size = px(4);
  const Point along = open ? Point{0, size} : Point{size, 0};
  const Point across = open ? Point{size, 0} : Point{0, -size};
  ImGui::GetWindowDrawList()->AddTriangleFilled(im(centre + along * 0.8F), im(centre - along * 0.6F - across),
                                                im(centre - along * 0.6F + across), im(colour));
}

/// The action, the tensors, and as much of the reason as fits.
void draw_words(const Context& context, const Step& step, Point at, float right) {
  const viz::Palette& colours = context.colours;
  {
    const FontScope font(step.depth == 0 ? context.theme.bold : context.theme.text, kTextSize);
    const std::string sign = step.outcome == Outcome::Refused || step.outcome == Outcome::Failed ? "✗ " : "";
    at.x = put_text(at, colour_of(step.outcome, colours), sign + step.action, right) + px(7);
  }
  constexpr int kNamesShown = 3;
  for (int index = 0; index < std::min(length(step.subjects), kNamesShown); ++index) {
    const FontScope font(context.theme.code, kCodeSize);
    const std::string& name = step.subjects[index].name;
    const bool selected = name == context.session.selection.tensor.name;
    at.x = put_text(at, selected ? colours.selection : colours.iteration, name, right) + px(6);
  }
  if (right - at.x > px(60)) put_text(at, mix(colours.faint, colours.muted, 0.5F), step.reason, right);
}

/// By its tensor, or by its line of the script if that is all that was selected.
bool concerns(const Step& step, const Selection& selection) {
  if (selection.tensor.valid()) return viz::is_about(step, selection.tensor.name);
  return selection.script_line > 0 && step.position.line == selection.script_line;
}

/// The margin with the step's number, where a click sets a breakpoint as in an editor. Returns its area.
Rect draw_gutter(const Context& context, int index, const Rect& row, bool row_hovered) {
  const Session& session = context.session;
  const Trace& trace = session.compilation().trace;
  const Rect gutter =
      Rect::at(row.min, {px(18) + width_of(std::to_string(trace.steps().size())), row.height()});
  const std::string number = std::to_string(index);
  put_text({gutter.max.x - width_of(number), row.centre().y - ImGui::GetFontSize() / 2},
           index == session.step ? context.colours.step : context.colours.faint, number);
  const bool breaks = viz::breakpoint_at(session.breakpoints, trace, index) != nullptr;
  const bool hovered = row_hovered && gutter.holds(point(ImGui::GetMousePos()));
  if (breaks || hovered) {
    ImGui::GetWindowDrawList()->AddCircleFilled({row.min.x + px(10), row.centre().y}, px(4),
                                                im(context.colours.bad.faded(breaks ? 1 : 0.4F)));
  }
  if (hovered) show_tip("Break at this step, or stop doing so (F9)");
  context.mark("gutter " + number, gutter);
  return gutter;
}

void fold(Session& session, int index) {
  session.tree.toggle(index);
  if (session.step > index && session.step <= viz::last_part(session.compilation().trace, index))
    go_to_step(session, index);
}

/// Returns whether it was clicked with the right button.
bool draw_row(const Context& context, int index, const Rect& area) {
  Session& session = context.session;
  const Trace& trace = session.compilation().trace;
  const Step& step = trace.steps()[index];
  const Point mouse = point(ImGui::GetMousePos());
  const bool hovered = ImGui::IsWindowHovered() && area.holds(mouse);
  if (index == session.step) {
    fill(area, context.colours.step.faded(0.18F));
  } else if (concerns(step, session.selection)) {
    fill(area, context.colours.selection.faded(0.16F));
  }
  if (hovered) fill(area, context.colours.text.faded(0.05F));
  fill({area.min, {area.min.x + px(3), area.max.y}}, context.theme.of(step.stage));

  const Rect gutter = draw_gutter(context, index, area, hovered);
  const bool nested = !session.tree.filter().active();
  const Rect expander =
      Rect::at({gutter.max.x + px(2) + (nested ? px(13) * float(step.depth) : 0), area.min.y},
               {px(nested ? 17 : 6), area.height()});
  const bool has_parts =
      nested && index + 1 < length(trace.steps()) && trace.steps()[index + 1].parent == index;
  if (has_parts) {
    draw_expander(expander.centre(), session.tree.is_open(index), context.colours.muted);
    context.mark(fmt::format("expand {}", index), expander);
  }
  draw_words(context, step, {expander.max.x, area.centre().y - ImGui::GetFontSize() / 2}, area.max.x - px(4));
  context.mark(fmt::format("step {}", index), area);

  if (hovered && ImGui::IsMouseClicked(ImGuiMouseButton_Left)) {
    if (gutter.holds(mouse)) {
      toggle_breakpoint(session, viz::Breakpoint::at(index));
    } else if (has_parts && (expander.holds(mouse) || ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left))) {
      fold(session, index);
    } else {
      go_to_step(session, index);
    }
  }
  return hovered && ImGui::IsMouseClicked(ImGuiMouseButton_Right);
}

void draw_row_menu(const Context& context, int step) {
  if (!ImGui::BeginPopup("step menu")) return;
  for (const viz::Breakpoint& offer : breakpoints_to_offer(context.session, step)) {
    if (command_item(context, "Break " + describe(offer),
                     {.checked = has_breakpoint(context.session, offer)}))
      toggle_breakpoint(context.session, offer);
  }
  ImGui::EndPopup();
}

/// One row of buttons, of which at most one is on.
template <typename Value>
void offer(const Context& context, std::string_view heading, std::initializer_list<Value> values,
           std::optional<Value>& chosen) {
  caption(context.colours.muted, heading);
  for (const Value value : values) {
    if (value != *values.begin()) ImGui::SameLine(0, px(2));
    if (button(context, std::string(name_of(value)),
               {.tint = chosen == value ? context.colours.selection : Colour{}}))
      chosen = chosen == value ? std::nullopt : std::optional(value);
  }
}

void draw_filter_menu(const Context& context, viz::StepFilter& filter) {
  using enum Stage;
  offer(context, "Stage", {Graph, Concrete, Segment, Schedule, Replay, Lower}, filter.stage);
  offer(context, "Outcome", {Outcome::Done, Outcome::Skipped, Outcome::Refused, Outcome::Failed},
        filter.outcome);
  caption(context.colours.muted, "Tensor");
  const std::string& selected = context.session.selection.tensor.name;
  if (!filter.tensor.empty() &&
      button(context, filter.tensor + "###any tensor", {.tint = context.colours.selection}))
    filter.tensor.clear();
  if (selected.empty() && filter.tensor.empty())
    caption(context.colours.faint, "Select one first, or type its name.");
  if (!selected.empty() && selected != filter.tensor && button(context, selected + "###only selected"))
    filter.tensor = selected;
}

std::string summary_of(const viz::StepFilter& filter, size_t matches) {
  std::string words = matches == 1 ? "1 match" : fmt::format("{} matches", matches);
  if (filter.stage) words += fmt::format(" · {}", name_of(*filter.stage));
  if (filter.outcome) words += fmt::format(" · {}", name_of(*filter.outcome));
  return filter.tensor.empty() ? words : words + " · " + filter.tensor;
}

/// Returns whether the filter changed.
bool draw_filter(const Context& context) {
  Session& session = context.session;
  viz::StepFilter filter = session.tree.filter();
  ImGui::SetNextItemWidth(-button_width("Filter ▾") - ImGui::GetStyle().ItemSpacing.x);
  ImGui::InputTextWithHint("##search", "Search the steps", &filter.text);
  const bool entered = ImGui::IsItemDeactivated() && ImGui::IsKeyPressed(ImGuiKey_Enter);
  context.mark_last_item("search");
  ImGui::SameLine();
  menu(context, "filter", "Filter", [&] { draw_filter_menu(context, filter); });
  if (session.tree.filter().active()) {
    if (button(context, "×###clear", {"List all steps again"})) filter = {};
    ImGui::SameLine();
    caption(context.colours.muted, summary_of(session.tree.filter(), session.tree.rows().size()));
  }
  const bool changed = filter != session.tree.filter();
  session.tree.set_filter(std::move(filter));
  if (entered && !session.tree.rows().empty()) {
    const int next = session.tree.neighbour(session.step, 1);
    go_to_step(session, next > session.step ? next : session.tree.rows().front());
  }
  return changed;
}

}  // namespace

void draw_steps(const Context& context, StepsPanel& panel) {
  const Session& session = context.session;
  padded([&] {
    if (draw_filter(context)) panel.revision = -1;
  });
  const std::vector<int>& rows = session.tree.rows();
  const float height = std::round(ImGui::GetFontSize() + px(6));
  ImGui::SetNextWindowContentSize({0, float(rows.size()) * height});
  ImGui::BeginChild("rows");
  if (is_news(panel.revision, session.revision))
    scroll_to_row(int(std::ranges::lower_bound(rows, session.step) - rows.begin()), height, true);
  const Point corner = point(ImGui::GetCursorScreenPos());
  const float width = ImGui::GetContentRegionAvail().x;
  const int first = std::min(length(rows), int(ImGui::GetScrollY() / height));
  const int end = std::min(length(rows), first + int(ImGui::GetWindowHeight() / height) + 2);
  // A click may change the rows.
  const std::vector<int> in_sight(rows.begin() + first, rows.begin() + end);
  for (int row = first; row < end; ++row) {
    const int step = in_sight[row - first];
    if (!draw_row(context, step, Rect::at(corner + Point{0, float(row) * height}, {width, height}))) continue;
    panel.menu_step = step;
    ImGui::OpenPopup("step menu");
  }
  draw_row_menu(context, panel.menu_step);
  ImGui::EndChild();
}

}  // namespace fusestep::window
