#pragma once

#include "app/window/context.h"

namespace fusestep::window {

struct App;

/// The keys and the glossary, in `height` pixels of the current window.
void draw_help(App& app, const Surface& surface, float height);

}  // namespace fusestep::window
