#pragma once

#include <optional>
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

/// The tensors within `reach` ops of one in the script's graph. With no `centre`, all of them.
struct DataflowFocus {
  TensorId centre;
  int reach = 2;

  friend bool operator==(DataflowFocus a, DataflowFocus b) {
    return a.centre == b.centre && (!a.centre.valid() || a.reach == b.reach);
  }
};

/// The script's graph. A box counts its neighbours that are outside the focus. Throws the compilation's error
/// if it failed before there was anything to draw.
DataflowScene dataflow_scene(const Compilation& compilation, DataflowFocus focus = {},
                             const std::stop_token& stop = {});

/// Where the tensor is drawn, if it is.
std::vector<Rect> areas_of(const DataflowScene& scene, const TensorRef& tensor);

struct Highlights {
  TensorRef selected;
  std::vector<TensorRef> subjects;  ///< Of the current step.

  std::optional<Rect> sight;  ///< What lies outside is left out.
  bool lettered = true;       ///< False where text would be too small to read.

  [[nodiscard]] bool sees(const Rect& area) const { return !sight || sight->overlaps(area.grown(10)); }
};

Picture paint_dataflow(const DataflowScene& scene, const Highlights& highlights, const Palette& palette);

}  // namespace fusestep::viz
