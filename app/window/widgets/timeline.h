#pragma once

#include "app/window/context.h"

namespace fusestep::window {

/// A button for each stage, which says how far compilation got. Without `named`, they only have their signs.
void draw_stages(const Context& context, bool named);

/// The whole trace, coloured by stage. Breakpoints are marked along the top, and the steps that are about the
/// selection or that pass the filter along the bottom.
void draw_timeline(const Context& context, float width);

}  // namespace fusestep::window
