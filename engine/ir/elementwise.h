#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "engine/ir/data_type.h"

namespace fusestep {

/// How a function chooses the type of its operands and of its result from the operands' common type.
enum class TypeRule : std::uint8_t {
  Arithmetic,  ///< Narrow floats become Float and stay so.
  FloatMath,   ///< As Arithmetic, and Bool and integers become Float.
  Predicate,   ///< Operands as Arithmetic; the result is Bool.
  Logical,     ///< Operands and result are Bool.
  Bitwise,     ///< Refuses floats.
  SameType,    ///< Everything takes the type of the first operand.
  Select,      ///< A Bool condition, then two values of their common type.
};

using FloatOperands = std::array<double, 3>;
using IntegerOperands = std::array<std::int64_t, 3>;

/// One elementwise function: all that the builder, the code generator and the host need to know of it.
struct Elementwise {
  std::string_view name;  ///< As in `fd.ops.NAME`.
  int arity;
  TypeRule rule;

  /// The CUDA expression and the host's function on floats. `{0}` is an operand; `{f}` is "f" for Float.
  std::string_view float_cuda;
  double (*on_floats)(FloatOperands);

  /// How many units in the last place a kernel's float result may be from the exact one.
  int ulps = 0;

  /// The same on integers and bools.
  std::string_view integer_cuda;
  std::int64_t (*on_integers)(IntegerOperands) = nullptr;
};

/// The fold of a reduction that gives the sum of squared deviations from the mean. It keeps a count, a mean
/// and that sum, so it is no function of two numbers and has no row in the table.
inline constexpr Elementwise kWelford = {"welford", 2, TypeRule::FloatMath, {}, nullptr};

/// Null if there is none. `set` is the identity, and `cast` the identity with another result type.
const Elementwise* find_elementwise(std::string_view name);

/// For names that are known to exist.
const Elementwise& elementwise(std::string_view name);

/// The row to use on operands of this type. The builder calls it, so an op's function is always the right
/// one.
const Elementwise& specialize(const Elementwise& function, DataType operand_type);

std::span<const Elementwise> all_elementwise();

/// Converts the operands to `operand_type` (but for a condition), applies the function in double or int64,
/// and converts the result to `result_type`.
Number apply(const Elementwise& function, std::span<const Number> operands, DataType operand_type,
             DataType result_type);

}  // namespace fusestep
