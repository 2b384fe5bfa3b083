#include <fmt/format.h>

#include "app/window/glossary.h"
#include "app/window/panels/panels.h"
#include "app/window/widgets/controls.h"
#include "engine/support/containers.h"

namespace fusestep::window {
namespace {

constexpr int kSubjectsShown = 6;

std::string_view term_for(const Step& step) {
  if (step.replay) return "replay";
  if (step.action.ends_with("persistent")) return "persistent";
  if (step.action.starts_with("inline")) return "inlining";
  if (step.action == "lower") return "lowering";
  return step.action;
}

void draw_heading(const Context& context, const Step& step) {
  const viz::Palette& colours = context.colours;
  {
    const FontScope font(context.theme.bold, kTextSize);
    caption(colours.step, fmt::format("Step {}", context.session.step));
    ImGui::SameLine();
    caption(colours.text, step.action);
    term_tip(term_for(step));
    if (step.outcome == Outcome::Skipped || step.outcome == Outcome::Refused) {
      ImGui::SameLine();
      caption(step.outcome == Outcome::Skipped ? colours.muted : colours.bad,
              fmt::format("({})", name_of(step.outcome)));
    }
  }
  ImGui::SameLine(0, px(10));
  caption(context.theme.of(step.stage), fmt::format("stage: {}", name_of(step.stage)));
  const Session& session = context.session;
  if (const auto* hit = viz::breakpoint_at(session.breakpoints, session.compilation().trace, session.step)) {
    const std::string words = "● break " + describe(*hit);
    continue_line(width_of(words));
    caption(colours.bad, words);
    context.mark_last_item("breakpoint");
  }

  const FontScope font(context.theme.code, kCodeSize);
  for (int index = 0; index < std::min(length(step.subjects), kSubjectsShown); ++index) {
    const Subject& each = step.subjects[index];
    const bool selected = each.name == context.session.selection.tensor.name;
    ImGui::PushID(index);
    if (next_button(context, each.name, {.tint = selected ? colours.selection : Colour{}})) {
      select(context.session, {each.name, each.origin});
    }
    ImGui::PopID();
  }
  if (length(step.subjects) <= kSubjectsShown) return;
  const std::string more = fmt::format("+{}", length(step.subjects) - kSubjectsShown);
  continue_line(width_of(more));
  caption(colours.faint, more);
}

}  // namespace

void draw_reason(const Context& context) {
  const auto contents = [&] {
    const Step* step = context.session.current_step();
    if (step == nullptr) return paragraph(context.colours.muted, "Nothing was decided.");
    draw_heading(context, *step);
    const FontScope font(context.theme.text, kTextSize + 1);
    const auto& error = context.session.compilation().error;
    const bool failed = step->outcome == Outcome::Failed && error;
    paragraph(failed ? context.colours.bad : context.colours.text, step->reason);
    if (failed && !error->hint.empty()) paragraph(context.colours.muted, "Hint: " + error->hint);
  };
  padded(contents, true);
}

}  // namespace fusestep::window
