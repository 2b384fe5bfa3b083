#pragma once

#include "app/window/context.h"

namespace fusestep::window {

struct StepsPanel {
  int revision = -1;
};
void draw_steps(const Context& context, StepsPanel& panel);

}  // namespace fusestep::window
