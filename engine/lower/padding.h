#pragma once

#include <cstdint>
#include <vector>

#include "engine/lower/kernel.h"

namespace fusestep {

/// `gap` unused elements after every `row` of a shared buffer.
struct Padding {
  TensorId tensor;
  std::int64_t row = 1;
  std::int64_t gap = 0;
  std::int64_t passes_before = 0;  ///< Of the first warp through the banks, for all accesses to the buffer.
  std::int64_t passes_after = 0;
};

/// Pads each shared buffer in the way that leaves the fewest bank conflicts, and moves its accesses to match.
///
/// A tile of 32 x 32 floats that is read down a column has all 32 lanes in one bank; with a gap of 1 after
/// every 32 each has its own. Rows and gaps are whole vectors, so those stay aligned. The buffers stay within
/// `most_bytes`.
std::vector<Padding> pad_shared_buffers(Kernel& kernel, IndexAlgebra& algebra, std::int64_t most_bytes);

}  // namespace fusestep
