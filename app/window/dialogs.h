#pragma once

#include "app/window/context.h"

namespace fusestep::window {

struct App;

/// Draws the dialog that is due, if any, and the note. Esc closes a dialog or a menu.
void draw_dialog(App& app, const Surface& surface);

}  // namespace fusestep::window
