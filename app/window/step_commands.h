#pragma once

#include <imgui.h>

#include <span>
#include <string_view>

#include "app/window/session.h"

namespace fusestep::window {

/// One of the debugger's commands, for a button, a menu and a key alike.
struct StepCommand {
  std::string_view label;
  std::string_view keys;  ///< As they are shown.
  ImGuiKeyChord chord;
  bool (*enabled)(const Session&);
  void (*run)(Session&);
  bool starts_group = false;
};

/// In the order of the menu.
std::span<const StepCommand> step_commands();
const StepCommand& step_command(std::string_view label);

/// The breakpoints that suit a step and the selection, for menus to offer.
std::vector<viz::Breakpoint> breakpoints_to_offer(const Session& session, int step);

}  // namespace fusestep::window
