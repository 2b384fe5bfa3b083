#include "app/window/step_bar.h"

#include <fmt/format.h>

#include "app/window/glossary.h"
#include "app/window/step_commands.h"
#include "app/window/widgets/controls.h"
#include "app/window/widgets/timeline.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"
#include "viz/trace_index.h"

namespace fusestep::window {
namespace {

constexpr float kWidthForStageNames = 1100;
constexpr int kRowsInPage = 10;

void run_if_enabled(Session& session, const StepCommand& command) {
  if (command.enabled(session)) command.run(session);
}

void command_button(const Context& context, const std::string& face, std::string_view label, float gap = 2,
                    Colour tint = {}) {
  const StepCommand& command = step_command(label);
  if (gap > 0) ImGui::SameLine(0, px(gap));
  if (button(context, face,
             {fmt::format("{} ({})", label, command.keys), command.enabled(context.session), tint}))
    command.run(context.session);
}

void draw_buttons(const Context& context) {
  command_button(context, "←###previous selection", "Previous selection", 0);
  command_button(context, "→###next selection", "Next selection");
  command_button(context, "⇤###continue backwards", "Continue backwards", 12);
  command_button(context, "↰###back out", "Step back out");
  command_button(context, "↶###back over", "Step back over");
  command_button(context, "◀###back", "Step back in");
  const bool playing = context.session.playback.has_value();
  command_button(context, playing ? "Stop###play" : "Play###play", "Play or pause", 2,
                 playing ? context.colours.step : Colour{});
  command_button(context, "▶###forward", "Step in");
  command_button(context, "↷###over", "Step over");
  command_button(context, "↱###out", "Step out");
  command_button(context, "⇥###continue", "Continue");
}

void draw_breakpoint_list(const Context& context) {
  Session& session = context.session;
  std::optional<viz::Breakpoint> removed;
  for (viz::Breakpoint& breakpoint : session.breakpoints) {
    const std::string words = describe(breakpoint);
    if (button(context, "×###remove " + words, {"Remove it"})) removed = breakpoint;
    ImGui::SameLine();
    ImGui::Checkbox(words.c_str(), &breakpoint.enabled);
    context.mark_last_item(words);
    ImGui::SameLine();
    caption(context.colours.muted, counted(length(session.trace_index->stops_of(breakpoint)), "stop"));
  }
  if (removed) toggle_breakpoint(session, *removed);
}

void draw_breakpoint_menu(const Context& context) {
  Session& session = context.session;
  const std::string label =
      session.breakpoints.empty() ? "○ Break" : fmt::format("● Break {}", session.breakpoints.size());
  menu(context, "breakpoints", label, [&] {
    draw_breakpoint_list(context);
    if (!session.breakpoints.empty()) ImGui::Separator();
    for (const viz::Breakpoint& offer : breakpoints_to_offer(session, session.step)) {
      if (!has_breakpoint(session, offer) && menu_item(context, "Break " + describe(offer)))
        toggle_breakpoint(session, offer);
    }
    if (!session.selection.tensor.valid())
      caption(context.colours.faint, "Select a tensor to break when it changes.");
  });
  term_tip("breakpoint");
}

void handle_list_keys(Session& session) {
  if (ImGui::GetIO().KeyMods != ImGuiMod_None) return;
  if (ImGui::IsKeyPressed(ImGuiKey_RightArrow)) go_to_step(session, session.step + 1);
  if (ImGui::IsKeyPressed(ImGuiKey_LeftArrow)) go_to_step(session, session.step - 1);
  for (const auto& [key, rows] : {std::pair{ImGuiKey_DownArrow, 1},
                                  {ImGuiKey_UpArrow, -1},
                                  {ImGuiKey_PageDown, kRowsInPage},
                                  {ImGuiKey_PageUp, -kRowsInPage}}) {
    if (ImGui::IsKeyPressed(key)) go_to_step(session, session.tree.neighbour(session.step, rows));
  }
}

bool is_pressed(ImGuiKeyChord chord) {
  const auto key = static_cast<ImGuiKey>(chord & ~ImGuiMod_Mask_);
  // A key that toggles would flicker if it repeated.
  const bool repeats = key != ImGuiKey_Space && key != ImGuiKey_F9;
  return ImGui::GetIO().KeyMods == (chord & ImGuiMod_Mask_) && ImGui::IsKeyPressed(key, repeats);
}

}  // namespace

void draw_step_bar(const Context& context, const Rect& area) {
  ImGui::SetCursorScreenPos({area.min.x, area.centre().y - ImGui::GetFrameHeight() / 2});
  draw_buttons(context);
  ImGui::SameLine(0, px(8));
  draw_breakpoint_menu(context);
  draw_stages(context, area.width() >= px(kWidthForStageNames));
  ImGui::SameLine(0, px(12));
  draw_timeline(context, std::max(area.max.x - ImGui::GetCursorScreenPos().x, px(40)));
}

void handle_step_keys(const Context& context) {
  constexpr ImGuiMouseButton kBackButton = 3;
  constexpr ImGuiMouseButton kForwardButton = 4;
  Session& session = context.session;
  if (ImGui::IsMouseClicked(kBackButton)) go_back(session);
  if (ImGui::IsMouseClicked(kForwardButton)) go_forward(session);
  if (ImGui::GetIO().WantTextInput) return;
  handle_list_keys(session);
  for (const StepCommand& command : step_commands()) {
    if (is_pressed(command.chord)) run_if_enabled(session, command);
  }
}

void draw_step_menu_items(const Context& context) {
  for (const StepCommand& command : step_commands()) {
    if (command.starts_group) ImGui::Separator();
    if (command_item(context, std::string(command.label),
                     {std::string(command.keys), command.enabled(context.session)}))
      command.run(context.session);
  }
}

std::vector<std::pair<std::string_view, std::string_view>> step_keys() {
  std::vector<std::pair<std::string_view, std::string_view>> keys = {
      {"→ ←", "The next or previous step"}, {"↓ ↑, Page Down, Page Up", "Move through the rows of Steps"}};
  for (const StepCommand& command : step_commands()) keys.emplace_back(command.keys, command.label);
  return keys;
}

}  // namespace fusestep::window
