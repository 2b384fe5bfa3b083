#pragma once

#include "app/window/context.h"
#include "app/window/widgets/canvas.h"
#include "viz/dataflow.h"

namespace fusestep::window {

struct DataflowPanel {
  Derived<SharedDocument, viz::DataflowScene> scene;
  Canvas canvas;
  int revision = -1;
};
void draw_dataflow(const Context& context, DataflowPanel& panel);

}  // namespace fusestep::window
