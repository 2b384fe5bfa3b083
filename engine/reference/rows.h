#pragma once

#include <vector>

#include "engine/ir/elementwise.h"
#include "engine/reference/array.h"

/// The ops that look at a whole row of elements at once.
namespace fusestep::reference {

/// Folds `dims` with add, mul, maximum, minimum or `kWelford`. The bounds allow for any order and grouping of
/// the terms.
Array reduce(const Elementwise& function, const Array& operand, const std::vector<int>& dims, DataType type);

/// The same fold of each element with those before it along `dim`.
Array scan(const Elementwise& function, const Array& operand, int dim, DataType type);

/// The indices of a stable sort along `dim`, in which NaN is the largest value. They are uncertain where the
/// bounds of two values touch.
Array argsort(const Array& operand, int dim, bool descending);

/// The values in that order. A near tie hardly moves them, though it leaves their indices far apart.
Array sort(const Array& operand, int dim, bool descending);

}  // namespace fusestep::reference
