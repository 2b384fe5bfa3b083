#pragma once

#include "app/window/context.h"

namespace fusestep::window {

struct App;

/// What the window shows with no file: the ways to open one, the recent files and the samples.
void draw_start_page(App& app, const Surface& surface);

}  // namespace fusestep::window
