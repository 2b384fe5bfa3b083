#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/ir/scalar.h"

namespace fusestep {

/// A CUDA expression and the type of its value.
struct Expression {
  std::string text;
  DataType type = DataType::Float;
  bool is_compound = false;  ///< It needs brackets as an operand.

  [[nodiscard]] std::string as_operand() const { return is_compound ? "(" + text + ")" : text; }
};

std::string_view cuda_type(DataType type);

/// Exact: the shortest digits that give the same value.
Expression literal(Number value, DataType type);

/// Rounds as `convert` does on the host.
Expression converted(const Expression& value, DataType type);

/// The type in which a kernel applies a function to operands of this type.
DataType working_type(const Elementwise& function, DataType operand_type);

/// The function on operands that are already of its working type, converted to `result_type`.
Expression applied(const Elementwise& function, const std::vector<Expression>& operands,
                   DataType operand_type, DataType result_type);

}  // namespace fusestep
