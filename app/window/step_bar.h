#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "app/window/context.h"

// A debugger's controls for the trace. The buttons, the keys and the menu give the same commands.

namespace fusestep::window {

/// One line, centred in the height of `area`: the buttons, the stages and the timeline.
void draw_step_bar(const Context& context, const Rect& area);

/// Stepping, breakpoints, back and forward, and Esc. The keys rest while a text field has the keyboard.
void handle_step_keys(const Context& context);

/// The items of an open menu.
void draw_step_menu_items(const Context& context);

/// The keys, and what each does.
std::vector<std::pair<std::string_view, std::string_view>> step_keys();

}  // namespace fusestep::window
