#pragma once

#include <vector>

#include "engine/reference/array.h"

/// The ops that move elements without computing any. Each follows the `OpKind` of its name, and refuses sizes
/// that do not fit as bad input.
namespace fusestep::reference {

Array broadcast(const Array& operand, const std::vector<int>& dims, Shape sizes);
Array squeeze(const Array& operand, const std::vector<int>& dims);
Array permute(const Array& operand, const std::vector<int>& dims);
Array reshape(const Array& operand, Shape sizes);

/// `bounds` and `widths` hold two entries for each dimension.
Array slice(Array operand, const Shape& bounds);
Array pad(const Array& operand, const Shape& widths, const Array& fill);

Array cat(const std::vector<Array>& operands, int dim, DataType type);

/// Throws `IndexOutside`, as do the two ops below.
void check_indices(const Array& indices, std::int64_t size);
Array gather(const Array& operand, const Array& indices, int dim);
Array scatter(const Array& operand, const Array& indices, const Array& source, int dim);

}  // namespace fusestep::reference
