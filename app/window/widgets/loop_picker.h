#pragma once

#include "app/window/context.h"

namespace fusestep::window {

struct PickedLoop {
  TensorId tensor;    ///< Invalid if the graph has no tensors.
  int position = -1;  ///< -1 if the tensor has no loops.
};

/// A menu of the tensors of `graph`, and a button for each loop of the chosen one. It shows and changes the
/// session's selection.
PickedLoop draw_loop_picker(const Context& context, const Graph& graph);

}  // namespace fusestep::window
