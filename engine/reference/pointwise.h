#pragma once

#include <vector>

#include "engine/ir/elementwise.h"
#include "engine/reference/array.h"

namespace fusestep::reference {

/// `function` of each element of the operands, whose dimensions of size 1 stretch to meet the others.
Array pointwise(const Elementwise& function, std::vector<Array> operands, DataType operand_type,
                DataType result_type);

/// `count` elements: `start`, `start` + `step`, and so on.
Array iota(std::int64_t count, Number start, Number step, DataType type);

/// Standard draws in Float or Double, as engine/ir/philox.h defines them.
Array random(const Shape& sizes, std::int64_t seed, std::int64_t offset, bool is_normal, DataType type);

}  // namespace fusestep::reference
