#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/data/host_tensor.h"

namespace fusestep {

/// What the reference found for one tensor. All three have the tensor's type and sizes, and one layout.
///
/// A right kernel gives each element between `low` and `high`, both included. Where they are NaN it must give
/// NaN. Where they are the lowest and the highest value of the type, the element is *open*: the fusion does
/// not determine it, and anything passes.
struct Expected {
  HostTensor value;
  HostTensor low;
  HostTensor high;

  [[nodiscard]] bool admits(std::int64_t position, Number got) const;
};

struct Mismatch {
  Shape index;
  Number got;
  Number expected;
  Number low;
  Number high;
};

struct Comparison {
  std::string problem;  ///< Set if the type or the shape is wrong, and then no element was compared.
  std::int64_t mismatches = 0;
  std::int64_t open = 0;
  double largest_error = 0;       ///< Absolute, over the elements that are finite on both sides.
  std::optional<Mismatch> first;  ///< In row-major order.

  [[nodiscard]] bool passed() const { return problem.empty() && mismatches == 0; }
};

Comparison compare_tensor(const HostTensor& got, const Expected& expected);

/// `[3, 17] is 0.5, not 0.25 (0.24999 to 0.25001 would pass)`.
std::string mismatch_text(const Mismatch& mismatch, DataType type);

}  // namespace fusestep
