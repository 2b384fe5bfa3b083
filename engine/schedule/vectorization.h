#pragma once

#include <map>

#include "engine/schedule/scheduler.h"

namespace fusestep {

/// How many elements each input and output can move in one access.
struct VectorPlan {
  std::int64_t width = 1;  ///< The widest; the reference is split by it.
  std::map<TensorId, std::int64_t> widths;
};

/// For a reference whose innermost loop merges `inner`, slowest axis first. Each tensor's width is a step.
///
/// A tensor allows a width that divides its *run*, the inner dimensions that are contiguous and merged in the
/// same order, and every stride outside the run, and its storage offset. Rows of 32 that lie 34 apart
/// allow 2.
VectorPlan plan_vectors(Scheduling to, const Planning& planning, const std::vector<AxisId>& inner);

}  // namespace fusestep
