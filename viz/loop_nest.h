#pragma once

#include <string>
#include <vector>

#include "engine/lower/outline.h"
#include "viz/timeline.h"

namespace fusestep::viz {

/// One line of a loop nest, in words.
struct NestLine {
  OutlineRow row;
  TensorRef tensor;
  std::string text;  ///< `for i7 in 0..3`, `alloc T1[140]`, `T1 = sin(T0)`.
  std::string note;  ///< A loop's binding; a buffer's memory.

  /// How it differs from the earlier nest: `was 350`, `2 loops fused`. Empty if it did
  /// nothing.
  std::string change;
};

/// The loop nest at `moment`, with what has changed since `earlier`, a moment of the same segment. Throws if
/// the schedule stands for no loop nest at `moment`.
std::vector<NestLine> loop_nest(const Compilation& compilation, Moment moment, Moment earlier);

}  // namespace fusestep::viz
