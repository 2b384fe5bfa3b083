#pragma once

#include "app/window/context.h"

namespace fusestep::window {

struct App;

/// The menus, at the left of the toolbar.
void draw_menu_bar(App& app, const Surface& surface);

/// The keys of the menus' commands, but for those of the Step menu.
void handle_shortcuts(App& app);

/// Each of those keys, and what it does.
std::vector<std::pair<std::string, std::string>> shortcuts(App& app);

}  // namespace fusestep::window
