#pragma once

#include <functional>

#include "app/window/context.h"

namespace fusestep::window {

/// Draws the workspace into `area`: bars that can be dragged, tabs, and each active panel through
/// `draw_panel`. A double click on a tab gives its pane the whole area, or gives it back.
void draw_panes(const Context& context, const Rect& area, const std::function<void(Panel)>& draw_panel);

}  // namespace fusestep::window
