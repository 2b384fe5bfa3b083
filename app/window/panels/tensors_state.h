#pragma once

#include "app/window/tensor_loader.h"
#include "app/window/widgets/tensor_inspector.h"
#include "app/window/widgets/tensor_picker.h"

namespace fusestep::window {

/// Apart from `tensors.h`, so that only the panel and its tests depend on the tensor widgets.
struct TensorsState {
  std::weak_ptr<const ObservedRun> run;  ///< The one that the rest is about.
  viz::TensorRef selected;               ///< The session's selection, as it was seen last.
  TensorId shown;                        ///< In the script's graph.
  std::optional<Shape> due_index;        ///< The element to go to once the tensor is loaded.
  TensorPicker picker;
  TensorLoader loader;
  TensorInspector inspector;
};

}  // namespace fusestep::window
