#include <fmt/format.h>

#include <cmath>
#include <compare>

#include "engine/frontend/python/runtime.h"
#include "engine/support/containers.h"

namespace fusestep::python {
namespace {

Error too_large() { return unsupported("an integer beyond 64 bits is not supported"); }
Error division_by_zero() { return bad_input("division by zero"); }

std::int64_t times(std::int64_t left, std::int64_t right) {
  if (__builtin_mul_overflow(left, right, &left)) throw too_large();
  return left;
}

std::int64_t power(std::int64_t base, std::int64_t exponent) {
  if (exponent == 0) return 1;
  const std::int64_t root = power(base, exponent / 2);
  return times(times(root, root), exponent % 2 == 0 ? 1 : base);
}

std::optional<Value> on_reals(std::string_view symbol, double left, double right) {
  if (symbol == "+") return left + right;
  if (symbol == "-") return left - right;
  if (symbol == "*") return left * right;
  if (symbol == "**") return std::pow(left, right);
  if (symbol != "/" && symbol != "//" && symbol != "%") return std::nullopt;
  if (right == 0) throw division_by_zero();
  if (symbol == "/") return left / right;
  double rest = std::fmod(left, right);
  if (rest != 0 && (rest < 0) != (right < 0)) rest += right;
  return symbol == "%" ? rest : std::round((left - rest) / right);
}

std::optional<Value> on_integers(std::string_view symbol, std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (symbol == "+" || symbol == "-") {
    if (symbol == "+" ? __builtin_add_overflow(left, right, &result)
                      : __builtin_sub_overflow(left, right, &result)) {
      throw too_large();
    }
    return result;
  }
  if (symbol == "//" || symbol == "%") {
    if (right == 0) throw division_by_zero();
    if (right == -1) return symbol == "%" ? 0 : times(left, -1);
    const bool rounds_down = left % right != 0 && (left < 0) != (right < 0);
    return symbol == "%" ? left % right + (rounds_down ? right : 0) : left / right - (rounds_down ? 1 : 0);
  }
  if (symbol == "*") return times(left, right);
  if (symbol == "&") return left & right;
  if (symbol == "|") return left | right;
  if (symbol == "^") return left ^ right;
  if (symbol == "**" && right >= 0) return power(left, right);
  if (symbol == "<<" && right >= 0) return times(left, power(2, right));
  if (symbol == ">>" && right >= 0) return left >> std::min<std::int64_t>(right, 63);
  return on_reals(symbol, static_cast<double>(left), static_cast<double>(right));
}

std::optional<Value> on_one_number(std::string_view symbol, Value operand) {
  const auto integer = as_integer(operand);
  const auto real = as_real(operand);
  if (!real) return std::nullopt;
  if (symbol == "~") return integer ? std::optional<Value>(~*integer) : std::nullopt;
  const bool negate = symbol == "-" || (symbol == "abs" && std::signbit(*real));
  if (integer) return times(*integer, negate ? -1 : 1);
  return negate ? -*real : *real;
}

std::optional<Value> on_numbers(std::string_view symbol, Value left, Value right) {
  if (!as_real(left) || !as_real(right)) return std::nullopt;
  if (!as_integer(left) || !as_integer(right)) return on_reals(symbol, *as_real(left), *as_real(right));
  const auto result = on_integers(symbol, *as_integer(left), *as_integer(right));
  const bool both_bool = std::holds_alternative<bool>(left) && std::holds_alternative<bool>(right);
  if (both_bool && (symbol == "&" || symbol == "|" || symbol == "^")) return truth_of(*result);
  return result;
}

/// Nothing for values that have no order.
std::optional<std::partial_ordering> order(Runtime& runtime, Value left, Value right) {
  const auto level = runtime.descend();
  if (as_integer(left) && as_integer(right)) return *as_integer(left) <=> *as_integer(right);
  if (as_real(left) && as_real(right)) return *as_real(left) <=> *as_real(right);
  if (as<Text>(left) != nullptr && as<Text>(right) != nullptr) {
    runtime.charge(length(as<Text>(left)->text) / 64);
    return as<Text>(left)->text <=> as<Text>(right)->text;
  }
  const auto* first = as<Collection>(left);
  const auto* second = as<Collection>(right);
  if (first == nullptr || second == nullptr || first->kind > Collection::Kind::Tuple) return std::nullopt;
  for (int index = 0; index < std::min(first->size(), second->size()); ++index) {
    if (runtime.equal(first->items()[index], second->items()[index])) continue;
    return order(runtime, first->items()[index], second->items()[index]);
  }
  return first->items().size() <=> second->items().size();
}

std::optional<Value> compare(Runtime& runtime, std::string_view symbol, Value left, Value right) {
  if (symbol == "==" || symbol == "!=") return runtime.equal(left, right) == (symbol == "==");
  if (symbol != "<" && symbol != "<=" && symbol != ">" && symbol != ">=") return std::nullopt;
  const auto ordering = order(runtime, left, right);
  if (!ordering) return std::nullopt;
  if (std::is_eq(*ordering)) return symbol.ends_with('=');
  return symbol.starts_with('<') ? std::is_lt(*ordering) : std::is_gt(*ordering);
}

bool is_within(Runtime& runtime, Value part, Value whole) {
  if (const auto* text = as<Text>(whole)) {
    runtime.charge(length(text->text) / 8 * (1 + length(Given{part}.text()) / std::int64_t{64}));
    return text->text.find(Given{part}.text()) != std::string::npos;
  }
  return Given{whole}.object<Collection>("a list").find(runtime, part) >= 0;
}

std::optional<Value> ask_objects(Runtime& runtime, const Operation& operation) {
  for (const Value operand : {operation.left, operation.right.value_or(Value{})}) {
    auto* object = as<Object>(operand);
    if (const auto result = object == nullptr ? std::nullopt : object->operate(runtime, operation))
      return result;
  }
  return std::nullopt;
}

bool is_augmented(std::string_view symbol) {
  return symbol.ends_with('=') && symbol != "==" && symbol != "!=" && symbol != "<=" && symbol != ">=";
}

std::optional<Value> apply(Runtime& runtime, Operation operation) {
  const auto& [symbol, left, right, position] = operation;
  if (symbol == "not") return !truth_of(left);
  if (symbol == "in" || symbol == "not in") return is_within(runtime, left, *right) == (symbol == "in");
  if (symbol == "is" || symbol == "is not") {
    require_known(left);
    require_known(*right);
    const bool same = as<EnumMember>(left) != nullptr ? runtime.equal(left, *right) : left == *right;
    return same == (symbol == "is");
  }
  if (const auto result = ask_objects(runtime, operation)) return result;
  if (is_augmented(symbol)) {
    if (auto* opaque = as<Opaque>(left)) opaque->spoil(*opaque->reason);
    operation.symbol.remove_suffix(1);
    return apply(runtime, operation);
  }
  for (const Value operand : {left, right.value_or(Value{})}) {
    if (const auto* opaque = as<Opaque>(operand)) {
      auto* result = runtime.make<Opaque>(*opaque->reason);
      result->harmless = opaque->harmless;
      return result;
    }
  }
  if (!right) return on_one_number(symbol, left);
  if (symbol == "+" && as<Text>(left) != nullptr)
    return runtime.text(as<Text>(left)->text + Given{*right}.text());
  if (const auto result = on_numbers(symbol, left, *right)) return result;
  return compare(runtime, symbol, left, *right);
}

}  // namespace

Value Runtime::operate(const Operation& operation) {
  position = operation.position;
  return attempt([&] {
    if (const auto result = apply(*this, operation)) return *result;
    const std::string second = operation.right ? " and " + description_of(*operation.right) : "";
    throw bad_input(
        fmt::format("'{}' does not apply to {}{}", operation.symbol, description_of(operation.left), second));
  });
}

bool Runtime::equal(Value left, Value right) {
  const auto level = descend();
  require_known(left);
  require_known(right);
  if (const auto* first = as<EnumMember>(left)) {
    const auto* second = as<EnumMember>(right);
    return second != nullptr && first->family == second->family && first->name == second->name;
  }
  const auto* first = as<Collection>(left);
  const auto* second = as<Collection>(right);
  if (first == nullptr || second == nullptr) {
    const auto ordering = order(*this, left, right);
    return ordering ? std::is_eq(*ordering) : left == right;
  }
  if (first->kind != second->kind || first->items().size() != second->items().size()) return false;
  for (int index = 0; index < first->size(); ++index) {
    const Value item = first->items()[index];
    if (first->kind <= Collection::Kind::Tuple) {
      if (!equal(item, second->items()[index])) return false;
      continue;
    }
    const int place = second->find(*this, item);
    if (place < 0) return false;
    if (first->kind == Collection::Kind::Dict && !equal(first->values()[index], second->values()[place]))
      return false;
  }
  return true;
}

}  // namespace fusestep::python
