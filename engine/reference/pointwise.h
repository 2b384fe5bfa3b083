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

}  // namespace fusestep::reference
