#pragma once

#include "app/window/context.h"
#include "app/window/widgets/code_view.h"

namespace fusestep::window {

struct CudaPanel {
  SharedDocument document;  ///< With `segment`, whose `source` it is.
  int segment = -1;
  CudaSource source;
  CodeView code;
  int revision = -1;
};
void draw_cuda(const Context& context, CudaPanel& panel);

}  // namespace fusestep::window
