#pragma once

#include "app/window/widgets/code_view.h"

namespace fusestep::window {

/// Whether these keys were pressed for the current panel: the one that was clicked last, or else the one
/// under the mouse.
bool is_pressed_here(ImGuiKeyChord keys, ImGuiInputFlags flags = 0);

/// The selection, or all of the text if there is none.
void copy_code(const CodeView& view);

/// Returns whether the text changed.
bool take_keys(CodeView& view);

/// Inside the window that shows the rows.
void take_mouse(CodeView& view, float width, CodeEvents& events);

}  // namespace fusestep::window
