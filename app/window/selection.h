#pragma once

#include <vector>

#include "viz/segment_part.h"
#include "viz/tensor_ref.h"

namespace fusestep::window {

/// A line of a segment's kernel, and perhaps one of the PTX lines that came of it. Lines count from 1; 0 is
/// none.
struct CodePlace {
  int segment = -1;
  int cuda_line = 0;
  int ptx_line = 0;

  [[nodiscard]] bool valid() const { return segment >= 0; }
  friend bool operator==(CodePlace, CodePlace) = default;
};

/// The one thing that is lit in every panel.
struct Selection {
  viz::TensorRef tensor;
  AxisId axis;   ///< In the session's `graph`; may be invalid.
  int loop = 0;  ///< The tensor's loop that was picked last. It outlasts steps and edits, unlike `axis`.
  viz::SegmentPart part;
  CodePlace code;
  int script_line = 0;  ///< From 1, if the selection was made in the script.

  friend bool operator==(const Selection&, const Selection&) = default;
};

/// A selection, and where the views stood when it was left.
struct Visit {
  Selection selection;
  int step = -1;
  int segment = -1;
};

/// The selections before and after the present one, as in a browser. In both, the nearest comes last.
struct History {
  std::vector<Visit> earlier;
  std::vector<Visit> later;
};

}  // namespace fusestep::window
