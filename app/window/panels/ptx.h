#pragma once

#include <memory>

#include "app/window/context.h"

namespace fusestep::window {

struct CodeView;

/// What NVRTC makes of one segment's CUDA.
struct PtxPanel {
  struct State;
  std::shared_ptr<State> state;  ///< Made by the first drawing.

  /// The text as it was last drawn.
  [[nodiscard]] const CodeView& code() const;
};
void draw_ptx(const Context& context, PtxPanel& panel);

}  // namespace fusestep::window
