#pragma once

#include <string>
#include <vector>

#include "engine/pipeline/compile.h"
#include "viz/layout.h"
#include "viz/tensor_box.h"

namespace fusestep::viz {

/// Tensors as boxes and uses as arrows. It is laid out once; what is lit is decided when it is painted.
struct DataflowScene {
  std::vector<TensorBox> nodes;  ///< In step with the diagram's.
  std::vector<int> segments;     ///< Of each node; -1 unless there are several.
  Diagram diagram;
  Placement placement;
};

/// The script's graph. Throws the compilation's error if it failed before there was anything to draw.
DataflowScene dataflow_scene(const Compilation& compilation);

struct Highlights {
  TensorRef selected;
  std::vector<TensorRef> subjects;  ///< Of the current step.
};

Picture paint_dataflow(const DataflowScene& scene, const Highlights& highlights, const Palette& palette);

}  // namespace fusestep::viz
