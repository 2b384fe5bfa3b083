#pragma once

#include <memory>

#include "app/window/context.h"

namespace fusestep::window {

struct CodeView;

/// The fusion as text, at one stage of its compilation.
struct IrPanel {
  struct State;
  std::shared_ptr<State> state;  ///< Made by the first drawing.

  /// The text as it was last drawn.
  [[nodiscard]] const CodeView& code() const;
};
void draw_ir(const Context& context, IrPanel& panel);

}  // namespace fusestep::window
