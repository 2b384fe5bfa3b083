#pragma once

#include <cstdint>
#include <vector>

#include "engine/pipeline/compile.h"

namespace fusestep {

/// What was asked for of one segment.
struct SegmentOverrides {
  ParameterValues parameters;
  std::int64_t index_bits = 0;  ///< 0 leaves it open.

  /// Takes the place of the segment's scheduler, if it is set.
  std::function<void(Scheduling)> manual_schedule;
};

/// Takes each segment of `compilation.segmentation` to its CUDA, and appends it, its steps and its guards.
///
/// Segments do not depend on each other, so those of a large fusion are compiled on several cores. The result
/// is the same as on one: if a segment fails, this throws with that one appended last, and `stage` where it
/// failed.
void compile_segments(Compilation& compilation, const std::vector<SegmentOverrides>& requests,
                      GuardedSizes& sizes, Stage& stage, const Monitor& monitor);

}  // namespace fusestep
