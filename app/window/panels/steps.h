#pragma once

#include "app/window/context.h"

namespace fusestep::window {

struct StepsPanel {
  int revision = -1;
  int menu_step = -1;  ///< The one that was clicked with the right button.
};
void draw_steps(const Context& context, StepsPanel& panel);

}  // namespace fusestep::window
