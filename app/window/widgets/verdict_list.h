#pragma once

#include <vector>

#include "app/window/context.h"

// Ids are those of `Segmentation::graph`.

namespace fusestep::window {

/// A bold line that starts a part of a panel.
void section(const Context& context, std::string_view title);

/// A button for each tensor, which selects it and leaves the selected segment or cut as it is. `scope` goes
/// before the landmarks.
void tensor_buttons(const Context& context, const std::string& scope, const std::vector<Culprit>& tensors,
                    Colour tint = {});
void tensor_buttons(const Context& context, const std::string& scope, const std::vector<TensorId>& tensors);

/// Who accepts a group, and what each of the others objects to.
void draw_verdicts(const Context& context, const std::vector<Verdict>& verdicts);

}  // namespace fusestep::window
