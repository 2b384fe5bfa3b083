#pragma once

#include "engine/schedule/reference_schedule.h"

namespace fusestep {

/// A row that stays in a block's registers, as [batch, threadIdx.x, vector]. An outer split makes the batch,
/// and so each buffer, a constant, while the threads follow the row's length.
struct PersistentRow {
  AxisId batch;
  AxisId threads;
  AxisId lanes;
  std::int64_t thread_count = 1;  ///< In whole warps, or a power of two below one.
};

/// Merges and splits the frame's reduced axes. A thread should hold about `best_elements` of them.
PersistentRow shape_persistent_row(ReferenceSchedule& reference, const Planning& planning,
                                   Parameters& parameters, std::int64_t best_elements);

}  // namespace fusestep
