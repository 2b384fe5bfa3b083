#pragma once

#include "engine/reference/array.h"

namespace fusestep::reference {

/// Sums the product of two arrays of one rank over their last dimension; the others stretch to meet. It holds
/// the operands and the result, never the products. The bounds allow for any order, fused or not.
Array matmul(const Array& left, const Array& right, DataType type);

}  // namespace fusestep::reference
