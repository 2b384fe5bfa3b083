#pragma once

#include <memory>

#include "app/window/context.h"

namespace fusestep::window {

struct CodeView;

/// One segment's kernel, to read and to edit.
struct CudaPanel {
  struct State;
  std::shared_ptr<State> state;  ///< Made by the first drawing.

  /// The text as it was last drawn.
  [[nodiscard]] const CodeView& code() const;
};
void draw_cuda(const Context& context, CudaPanel& panel);

}  // namespace fusestep::window
