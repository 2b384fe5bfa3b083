#pragma once

#include "app/window/context.h"

namespace fusestep::window {

struct TensorsState;

/// The last run's verdict, and the values of the selected tensor.
struct TensorsPanel {
  TensorsPanel();
  ~TensorsPanel();

  std::unique_ptr<TensorsState> state;
};
void draw_tensors(const Context& context, TensorsPanel& panel);

}  // namespace fusestep::window
