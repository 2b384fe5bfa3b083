#pragma once

#include <map>

#include "engine/ir/bindings.h"
#include "engine/transform/scheduling.h"

namespace fusestep {

constexpr std::int64_t kMostLanes = 8;  // More would only cost registers once the values are floats.

/// The reference's axes that are merged into the innermost loop, slowest first.
struct InnerLoops {
  std::vector<AxisId> axes;
  std::map<TensorId, std::vector<AxisId>> exceptions;  ///< For loads and stores that run along other axes.
};

/// How many elements each load and each store can move in one access.
struct VectorPlan {
  std::int64_t width = 1;  ///< The widest; the reference is split by it.
  std::map<TensorId, std::int64_t> widths;
};

/// For a fusion with cached inputs and outputs. `behind_views` comes from `separate_regions`. Each width is a
/// step.
///
/// A tensor allows a width that divides its *run*, the inner dimensions that are contiguous and merged in the
/// same order, and every stride outside the run, and its storage offset. Rows of 32 that lie 34 apart
/// allow 2. Behind a view the run is one dimension, and the width must also divide each extent and offset on
/// the way there.
VectorPlan plan_vectors(Scheduling to, GuardedSizes& sizes, const InnerLoops& inner,
                        const std::vector<TensorId>& behind_views);

}  // namespace fusestep
