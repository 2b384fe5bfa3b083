#include "app/window/toolbar.h"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "app/window/widgets/controls.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"
#include "viz/segment_facts.h"
#include "viz/text.h"

namespace fusestep::window {
namespace {

/// In the order of `DeviceChoice`.
constexpr std::array kDevices = {"Any device", "GPU", "Virtual GPU", "Reference"};

constexpr float kRunControlsWidth = 330;

void start_run(const Context& context) {
  Session& session = context.session;
  if (session.compilation().error) return;
  session.runner.start(session.jobs, session.document);
  // Someone who is editing a schedule or the inputs keeps their view, and reads the verdict here.
  if (!session.editor.edited() && !is_showing(context.workspace, Panel::Inputs))
    bring_forward(context.workspace, Panel::Tensors);
}

void draw_title(const Context& context) {
  const Session& session = context.session;
  {
    const FontScope font(context.theme.bold, kTextSize);
    caption(context.colours.selection, "fusestep");
  }
  ImGui::SameLine(0, px(10));
  const std::string name = std::filesystem::path(session.document->path).filename().string();
  caption(context.colours.text, viz::elide(viz::printable(name), 40) +
                                    (session.editor.edited() || session.inputs.edited() ? " (edited)" : ""));
  tip(session.document->path);
}

/// The number of kernels, which is the way to the reasons for it.
void draw_kernel_count(const Context& context) {
  Session& session = context.session;
  const std::string label = counted(viz::kernel_count(session.compilation()), "kernel") + ": why?###why";
  if (!button(context, label, {"Show the segments, and why each cut stands"})) return;
  if (session.current_step()->stage <= Stage::Segment)
    go_to_step(session, viz::last_step(session.compilation()));
  select_part(session, {viz::SegmentPart::Kind::Whole});
  bring_forward(context.workspace, Panel::Segments);
  bring_forward(context.workspace, Panel::Why);
}

void draw_step_buttons(const Context& context) {
  Session& session = context.session;
  const int last = viz::last_step(session.compilation());
  if (button(context, "◀###back", {"Previous step (←)", session.step > 0}))
    go_to_step(session, session.step - 1);
  ImGui::SameLine(0, px(2));
  if (button(context, "▶###forward", {"Next step (→)", session.step < last}))
    go_to_step(session, session.step + 1);
}

/// Replays come and go too quickly to name, so they count as scheduling.
Stage phase_of(const Step& step) { return step.stage == Stage::Replay ? Stage::Schedule : step.stage; }

void draw_phases(const Context& context, const std::vector<Step>& steps, const Rect& bar) {
  const auto x_of = [&](int step) { return bar.min.x + bar.width() * float(step) / float(steps.size()); };
  const FontScope font(context.theme.text, kTextSize - 2);
  for (int first = 0, end = 0; first < length(steps); first = end) {
    const Stage phase = phase_of(steps[first]);
    while (end < length(steps) && phase_of(steps[end]) == phase) ++end;
    const Rect area{{x_of(first), bar.min.y}, {std::max(x_of(end) - 1, x_of(first) + 1), bar.max.y}};
    fill(area, context.theme.of(phase).faded(0.24F), px(3));
    if (width_of(name_of(phase)) + px(12) > area.width()) continue;
    put_text({area.min.x + px(6), area.centre().y - ImGui::GetFontSize() / 2}, context.theme.of(phase),
             name_of(phase));
  }
  if (context.session.compilation().error) {
    fill({{std::min(x_of(length(steps) - 1), bar.max.x - px(4)), bar.min.y}, bar.max},
         context.colours.bad.faded(0.7F), px(3));
  }
  const float x = (x_of(context.session.step) + x_of(context.session.step + 1)) / 2;
  fill({{x - px(1.5F), bar.min.y - px(3)}, {x + px(1.5F), bar.max.y + px(3)}}, context.colours.step,
       px(1.5F));
}

void draw_timeline(const Context& context, float width) {
  const std::vector<Step>& steps = context.session.compilation().trace.steps();
  const Rect bar = Rect::at(point(ImGui::GetCursorScreenPos()), {width, ImGui::GetFrameHeight()});
  ImGui::InvisibleButton("timeline", im(bar.size()));
  context.mark_last_item("timeline");
  if (steps.empty()) return;
  const float share = std::clamp((ImGui::GetMousePos().x - bar.min.x) / width, 0.0F, 1.0F);
  const int under = std::min(int(share * float(steps.size())), length(steps) - 1);
  if (ImGui::IsItemActive() && under != context.session.step) go_to_step(context.session, under);
  tip(fmt::format("Step {}: {}", under, steps[under].action));
  draw_phases(context, steps, bar);
}

std::string verdict_in_full(const RunResult& result) {
  std::string text = result.verdict + "\n" + result.scope;
  for (const std::string& warning : result.warnings) text += "\nWarning: " + warning;
  for (const std::string& note : result.notes) text += "\nNote: " + note;
  return text;
}

void draw_verdict(const Context& context) {
  const Session& session = context.session;
  const Runner& runner = session.runner;
  if (runner.busy())
    return caption(context.colours.muted, fmt::format("Running, {:.0f}%", runner.progress().done * 100));
  if (const auto& error = session.compilation().error) {
    if (button(context, "✗ No kernel###verdict", {.tip = error->what(), .tint = context.colours.bad})) {
      go_to_step(context.session, viz::last_step(session.compilation()));
    }
    return;
  }
  const auto& [result, error] = runner.last();
  if (!result && !error) return caption(context.colours.faint, "Not run yet");
  const bool passed = result && result->ok;
  const bool doubtful = passed && !result->warnings.empty();
  const std::string_view outcome = doubtful ? "⚠ Pass" : passed ? "✓ Pass" : "✗ Fail";
  const std::string label = result ? fmt::format("{} on {}", outcome, result->device) : "✗ Did not run";
  const ButtonStyle style{.tip = result ? verdict_in_full(*result) : error->what(),
                          .tint = doubtful ? context.colours.step
                                  : passed ? context.colours.good
                                           : context.colours.bad};
  if (button(context, label + "###verdict", style)) bring_forward(context.workspace, Panel::Tensors);
}

void draw_run_controls(const Context& context) {
  Runner& runner = context.session.runner;
  menu(context, "device", kDevices.at(static_cast<size_t>(runner.device)), [&] {
    for (int index = 0; index < length(kDevices); ++index) {
      const auto device = static_cast<DeviceChoice>(index);
      if (menu_item(context, kDevices.at(index), device == runner.device)) runner.device = device;
    }
  });
  ImGui::SameLine();
  if (runner.busy()) {
    if (button(context, "■ Stop###stop", {.tint = context.colours.bad})) runner.cancel();
  } else if (button(context, "▶ Run###run",
                    {"Run the kernels and compare their outputs with the reference (F5)",
                     !context.session.compilation().error, context.colours.good})) {
    start_run(context);
  }
  ImGui::SameLine();
  draw_verdict(context);
}

}  // namespace

void draw_toolbar(const Context& context, const Rect& area) {
  ImGui::SetCursorScreenPos({area.min.x + px(8), area.centre().y - ImGui::GetFrameHeight() / 2});
  draw_title(context);
  if (context.session.compilation().segmentation) {
    ImGui::SameLine(0, px(12));
    draw_kernel_count(context);
  }
  ImGui::SameLine(0, px(18));
  draw_step_buttons(context);
  ImGui::SameLine();
  draw_timeline(context,
                std::max(area.max.x - px(kRunControlsWidth) - ImGui::GetCursorScreenPos().x, px(40)));
  ImGui::SameLine(0, px(18));
  draw_run_controls(context);
}

void handle_keys(const Context& context) {
  if (ImGui::GetIO().WantTextInput) return;
  Session& session = context.session;
  const Trace& trace = session.compilation().trace;
  constexpr int kPage = 10;
  if (ImGui::IsKeyPressed(ImGuiKey_RightArrow)) go_to_step(session, session.step + 1);
  if (ImGui::IsKeyPressed(ImGuiKey_LeftArrow)) go_to_step(session, session.step - 1);
  for (const auto& [key, rows] : {std::pair{ImGuiKey_DownArrow, 1},
                                  {ImGuiKey_UpArrow, -1},
                                  {ImGuiKey_PageDown, kPage},
                                  {ImGuiKey_PageUp, -kPage}}) {
    if (ImGui::IsKeyPressed(key)) go_to_step(session, session.tree.neighbour(trace, session.step, rows));
  }
  if (ImGui::IsKeyPressed(ImGuiKey_Home)) go_to_step(session, 0);
  if (ImGui::IsKeyPressed(ImGuiKey_End)) go_to_step(session, viz::last_step(session.compilation()));
  if (ImGui::IsKeyPressed(ImGuiKey_Escape)) select(session, {});
  if (ImGui::IsKeyPressed(ImGuiKey_F5, false)) start_run(context);
  if (ImGui::IsKeyChordPressed(ImGuiMod_Ctrl | ImGuiKey_Z)) session.editor.undo();
  if (ImGui::IsKeyChordPressed(ImGuiMod_Ctrl | ImGuiMod_Shift | ImGuiKey_Z) ||
      ImGui::IsKeyChordPressed(ImGuiMod_Ctrl | ImGuiKey_Y)) {
    session.editor.redo();
  }
}

}  // namespace fusestep::window
