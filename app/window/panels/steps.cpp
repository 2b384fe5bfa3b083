#include "app/window/panels/steps.h"

#include <cmath>

#include "app/window/widgets/controls.h"
#include "engine/support/containers.h"

namespace fusestep::window {
namespace {

bool is_about(const Step& step, const viz::TensorRef& tensor) {
  return std::ranges::any_of(step.subjects, [&](const Subject& each) { return each.name == tensor.name; });
}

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

void draw_row(const Context& context, int index, const Rect& area) {
  Session& session = context.session;
  const Trace& trace = session.compilation().trace;
  const Step& step = trace.steps()[index];
  const Point mouse = point(ImGui::GetMousePos());
  const bool hovered = ImGui::IsWindowHovered() && area.holds(mouse);
  if (index == session.step) {
    fill(area, context.colours.step.faded(0.18F));
  } else if (is_about(step, session.selection.tensor)) {
    fill(area, context.colours.selection.faded(0.16F));
  }
  if (hovered) fill(area, context.colours.text.faded(0.05F));
  fill({area.min, {area.min.x + px(3), area.max.y}}, context.theme.of(step.stage));

  const float y = area.centre().y - ImGui::GetFontSize() / 2;
  const float numbers_end = area.min.x + px(10) + width_of(std::to_string(trace.steps().size()));
  const std::string number = std::to_string(index);
  put_text({numbers_end - width_of(number), y},
           index == session.step ? context.colours.step : context.colours.faint, number);
  const Rect expander =
      Rect::at({numbers_end + px(2) + px(13) * float(step.depth), area.min.y}, {px(17), area.height()});
  const bool has_parts = index + 1 < length(trace.steps()) && trace.steps()[index + 1].parent == index;
  if (has_parts) {
    draw_expander(expander.centre(), session.tree.open.contains(index), context.colours.muted);
    context.mark("expand " + number, expander);
  }
  draw_words(context, step, {expander.max.x, y}, area.max.x - px(4));
  context.mark("step " + number, area);

  if (!hovered || !ImGui::IsMouseClicked(ImGuiMouseButton_Left)) return;
  const bool toggled =
      has_parts && (expander.holds(mouse) || ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left));
  if (toggled && session.tree.open.erase(index) == 0) session.tree.open.insert(index);
  const bool hides_current = toggled && session.step > index && session.step <= viz::last_part(trace, index);
  if (!toggled || hides_current) go_to_step(session, index);
}

}  // namespace

void draw_steps(const Context& context, StepsPanel& panel) {
  const Session& session = context.session;
  const std::vector<int> rows = session.tree.visible(session.compilation().trace);
  const float height = std::round(ImGui::GetFontSize() + px(6));
  ImGui::SetNextWindowContentSize({0, float(rows.size()) * height});
  ImGui::BeginChild("rows");
  if (is_news(panel.revision, session.revision)) scroll_to_row(index_of(rows, session.step), height, true);
  const Point corner = point(ImGui::GetCursorScreenPos());
  const float width = ImGui::GetContentRegionAvail().x;
  const int first = int(ImGui::GetScrollY() / height);
  const int end = std::min(length(rows), first + int(ImGui::GetWindowHeight() / height) + 2);
  for (int row = first; row < end; ++row) {
    draw_row(context, rows[row], Rect::at(corner + Point{0, float(row) * height}, {width, height}));
  }
  ImGui::EndChild();
}

}  // namespace fusestep::window
