#include "engine/codegen/expressions.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>

namespace fusestep {

std::string_view cuda_type(DataType type) {
  constexpr std::array kNames = {"bool",  "int",    "long long",     "half",       "bfloat16",
                                 "float", "double", "float8_e4m3fn", "float8_e5m2"};
  return kNames.at(static_cast<size_t>(type));
}

namespace {

Expression floating_literal(double value, DataType type) {
  const bool is_double = type == DataType::Double;
  if (!std::isfinite(value)) {
    const Expression single{std::isnan(value) ? "not_a_number()"
                            : value < 0       ? "-infinity()"
                                              : "infinity()",
                            DataType::Float};
    return converted(single, type);
  }
  std::string text = is_double ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return converted({is_double ? text : text + "f", computed_type(type)}, type);
}

}  // namespace

Expression literal(Number value, DataType type) {
  value = convert(value, type);
  if (is_floating(type)) return floating_literal(as_double(value), type);
  const std::int64_t integer = as_integer(value);
  if (type == DataType::Bool) return {integer != 0 ? "true" : "false", type};
  const std::string_view suffix = type == DataType::Int ? "LL" : "";
  // The lowest integer has no literal: its digits alone are out of range.
  const bool is_lowest = integer == (type == DataType::Int ? std::numeric_limits<std::int64_t>::min()
                                                           : std::numeric_limits<std::int32_t>::min());
  return is_lowest ? Expression{fmt::format("{}{} - 1", integer + 1, suffix), type, true}
                   : Expression{fmt::format("{}{}", integer, suffix), type};
}

Expression converted(const Expression& value, DataType type) {
  if (value.type == type) return value;
  if (is_narrow_float(value.type))
    return converted({fmt::format("to_float({})", value.text), DataType::Float}, type);
  if (is_narrow_float(type))
    return {fmt::format("to_{}({})", cuda_type(type), converted(value, DataType::Float).text), type};
  if (type == DataType::Bool) return {value.as_operand() + " != 0", type, true};
  if (is_floating(value.type) && !is_floating(type))
    return {fmt::format("to_int{}({})", 8 * size_in_bytes(type), value.text), type};
  return {type == DataType::Int ? "(long long)" + value.as_operand()
                                : fmt::format("{}({})", cuda_type(type), value.text),
          type};
}

DataType working_type(const Elementwise& function, DataType operand_type) {
  const bool only_moves = function.rule == TypeRule::Select || function.float_cuda == "{0}";
  if (only_moves || function.rule == TypeRule::Logical) return operand_type;
  return operand_type == DataType::Bool ? DataType::Int32 : computed_type(operand_type);
}

Expression applied(const Elementwise& function, const std::vector<Expression>& operands,
                   DataType operand_type, DataType result_type) {
  const DataType type = working_type(function, operand_type);
  const std::string_view pattern = is_floating(type) ? function.float_cuda : function.integer_cuda;
  if (pattern == "{0}") return converted(operands[0], result_type);
  Expression result{.type = function.rule == TypeRule::Predicate ? DataType::Bool : type};
  int brackets = 0;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char each = pattern[at];
    if (each != '{') {
      brackets += each == '(' ? 1 : each == ')' ? -1 : 0;
      result.is_compound |= each == ' ' && brackets == 0;
      result.text += each;
      continue;
    }
    if (pattern[at + 1] == 'f') {
      result.text += type == DataType::Float ? "f" : "";
    } else {
      const Expression& operand = operands.at(pattern[at + 1] - '0');
      const bool is_argument = (result.text.ends_with('(') || result.text.ends_with(", ")) &&
                               pattern.substr(at + 3).find_first_of(",)") == 0;
      const bool doubles_sign = result.text.ends_with('-') && operand.text.starts_with('-');
      result.text += is_argument    ? operand.text
                     : doubles_sign ? "(" + operand.text + ")"
                                    : operand.as_operand();
    }
    at += 2;
  }
  return converted(result, result_type);
}

}  // namespace fusestep
