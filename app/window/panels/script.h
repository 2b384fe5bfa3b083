#pragma once

#include "app/window/context.h"
#include "app/window/widgets/code_view.h"

namespace fusestep::window {

struct ScriptPanel {
  CodeView code;
  int revision = -1;
};
void draw_script(const Context& context, ScriptPanel& panel);

}  // namespace fusestep::window
