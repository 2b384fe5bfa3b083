#pragma once

#include "app/window/context.h"

namespace fusestep::window {

/// The script's tensors, with outputs, inputs and cuts first.
struct TensorPicker {
  struct Entry {
    TensorId tensor;
    std::string name;
    std::string text;  ///< Its line in the list, which is also what a search looks at.
    bool wrong = false;
  };

  std::vector<Entry> entries;
  std::string search;
};

TensorPicker list_tensors(const Compilation& compilation, const ObservedRun& run);

/// A button that opens the list. A click, or Enter for the first match, selects a tensor in the session.
void draw_tensor_picker(const Context& context, TensorPicker& picker, TensorId shown);

}  // namespace fusestep::window
