#pragma once

#include <memory>

#include "app/window/context.h"

namespace fusestep::window {

struct CodeView;

/// The script, to read and to edit.
struct ScriptPanel {
  struct State;
  std::shared_ptr<State> state;  ///< Made by the first drawing.

  /// The text as it was last drawn.
  [[nodiscard]] const CodeView& code() const;
};
void draw_script(const Context& context, ScriptPanel& panel);

}  // namespace fusestep::window
