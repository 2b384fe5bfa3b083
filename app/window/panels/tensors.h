#pragma once

#include "app/window/context.h"

namespace fusestep::window {

struct TensorsPanel {
  enum class Values { Got, Reference, Difference };
  int output = 0;
  Values values = Values::Got;
  std::int64_t first_row = 0;
  std::int64_t first_column = 0;
  int revision = -1;
};
void draw_tensors(const Context& context, TensorsPanel& panel);

}  // namespace fusestep::window
