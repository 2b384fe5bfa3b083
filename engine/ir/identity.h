#pragma once

#include <limits>

#include "engine/ir/scalar.h"

namespace fusestep {

/// What a reduction with this function starts from, and gives over no elements.
inline Scalar reduction_identity(const Elementwise& fold, DataType type) {
  if (fold.name == "add" || fold.name == "welford") return Scalar::constant(0.0, type);
  if (fold.name == "mul") return Scalar::constant(1.0, type);
  const bool wants_lowest = fold.name == "maximum";
  if (type == DataType::Bool) return Scalar::constant(wants_lowest ? 0.0 : 1.0, type);
  // Converting to an integer saturates.
  return Scalar::constant((wants_lowest ? -1 : 1) * std::numeric_limits<double>::infinity(), type);
}

}  // namespace fusestep
