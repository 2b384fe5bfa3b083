#pragma once

#include "app/window/context.h"

namespace fusestep::window {

/// The bar at the top: the file, the step controls with a timeline of the stages, the device, Run and the
/// verdict.
void draw_toolbar(const Context& context, const Rect& area);

/// Stepping, undo, redo and Run. Keys are left alone while text is being typed.
void handle_keys(const Context& context);

}  // namespace fusestep::window
