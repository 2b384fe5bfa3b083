#pragma once

#include <string>
#include <vector>

#include "engine/pipeline/compile.h"
#include "viz/layout.h"

namespace fusestep::viz {

/// Tensors as boxes and uses as arrows. It is laid out once; what is lit is decided when it is painted.
struct DataflowScene {
  enum class Role { Input, Elementwise, Reduction, Layout };

  struct Node {
    TensorRef tensor;
    std::string op;    ///< `add(T3, 0.5)`
    std::string type;  ///< `Float [2, 96]`
    std::string tip;
    Role role = Role::Elementwise;
    bool is_output = false;
    int segment = -1;  ///< Given only where there are several.
  };

  std::vector<Node> nodes;  ///< In step with the diagram's.
  Diagram diagram;
  Placement placement;
};

/// The script's graph. Both throw the compilation's error if it failed before there was anything to draw.
DataflowScene dataflow_scene(const Compilation& compilation);

/// The graph as it is run, with a frame around each segment.
DataflowScene segment_scene(const Compilation& compilation);

struct Highlights {
  TensorRef selected;
  std::vector<TensorRef> subjects;  ///< Of the current step.
};

Picture paint_dataflow(const DataflowScene& scene, const Highlights& highlights, const Palette& palette);

}  // namespace fusestep::viz
