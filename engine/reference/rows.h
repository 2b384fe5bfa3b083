#pragma once

#include <vector>

#include "engine/ir/elementwise.h"
#include "engine/reference/array.h"

/// The ops that look at a whole row of elements at once.
namespace fusestep::reference {

/// Folds `dims` with add, mul, maximum or minimum. The bounds allow for any order and grouping of the terms.
Array reduce(const Elementwise& function, const Array& operand, const std::vector<int>& dims, DataType type);

/// Each element's place in a stable sort along `dim`, in which NaN is the largest value.
Array sort_rank(const Array& operand, int dim, bool descending, DataType type);

}  // namespace fusestep::reference
