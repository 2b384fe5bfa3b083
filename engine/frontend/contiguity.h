#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace fusestep {

/// What `define_tensor(sizes=, strides=)` promises of a tensor's memory.
struct Contiguity {
  /// The dimensions from the slowest to the fastest. One of stride 0 keeps its place.
  std::vector<int> order;

  /// For each dimension, whether it is packed against the next faster one. A dimension of size 1 or of
  /// stride 0 has no flag.
  std::vector<std::optional<bool>> flags;
};

/// There is one stride for each size, and none of either is negative.
Contiguity contiguity_of(const std::vector<std::int64_t>& sizes, const std::vector<std::int64_t>& strides);

}  // namespace fusestep
