#include "engine/ir/elementwise.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/ir/host_math.h"
#include "engine/ir/philox.h"
#include "engine/support/error.h"

namespace fusestep {
namespace {

using enum TypeRule;
using F = FloatOperands;
using I = IntegerOperands;
using Int = std::int64_t;
using Bits = std::uint64_t;

// CUDA documents at most 6 units in the last place for these functions without fast math.
constexpr int kLibraryUlps = 8;

constexpr double truth(bool value) { return value ? 1 : 0; }
constexpr Int flag(bool value) { return value ? 1 : 0; }
constexpr Int same(I x) { return x[0]; }
constexpr Int never(I /*x*/) { return 0; }
constexpr Int always(I /*x*/) { return 1; }

constexpr Elementwise library(std::string_view name, std::string_view cuda, double (*host)(F),
                              int arity = 1) {
  return {name, arity, FloatMath, cuda, host, kLibraryUlps};
}

constexpr Elementwise on_integers(std::string_view name, int arity, TypeRule rule, std::string_view cuda,
                                  Int (*host)(I)) {
  return {name, arity, rule, "", nullptr, 0, cuda, host};
}

// The helpers that the CUDA columns call are in codegen/device.
// clang-format off
constexpr Elementwise kFunctions[] = {
  {"set", 1, SameType, "{0}", [](F x) { return x[0]; }, 0, "{0}", same},
  {"cast", 1, SameType, "{0}", [](F x) { return x[0]; }, 0, "{0}", same},
  {"where", 3, Select, "{0} ? {1} : {2}", [](F x) { return x[0] != 0 ? x[1] : x[2]; }, 0,
   "{0} ? {1} : {2}", [](I x) { return x[0] != 0 ? x[1] : x[2]; }},

  {"add", 2, Arithmetic, "{0} + {1}", [](F x) { return x[0] + x[1]; }, 1,
   "wrapping_add({0}, {1})", [](I x) { return Int(Bits(x[0]) + Bits(x[1])); }},
  {"sub", 2, Arithmetic, "{0} - {1}", [](F x) { return x[0] - x[1]; }, 1,
   "wrapping_sub({0}, {1})", [](I x) { return Int(Bits(x[0]) - Bits(x[1])); }},
  {"mul", 2, Arithmetic, "{0} * {1}", [](F x) { return x[0] * x[1]; }, 1,
   "wrapping_mul({0}, {1})", [](I x) { return Int(Bits(x[0]) * Bits(x[1])); }},
  {"neg", 1, Arithmetic, "-{0}", [](F x) { return -x[0]; }, 0,
   "wrapping_neg({0})", [](I x) { return Int(0 - Bits(x[0])); }},
  {"div", 2, Arithmetic, "{0} / {1}", [](F x) { return x[0] / x[1]; }, 1,
   "truncating_div({0}, {1})", [](I x) { return host::truncating_div(x[0], x[1]); }},
  {"ceilDiv", 2, Arithmetic, "ceil{f}({0} / {1})", [](F x) { return std::ceil(x[0] / x[1]); }, 0,
   "ceiling_div({0}, {1})", [](I x) { return host::ceiling_div(x[0], x[1]); }},
  {"fmod", 2, Arithmetic, "fmod{f}({0}, {1})", [](F x) { return std::fmod(x[0], x[1]); }, 0,
   "truncating_mod({0}, {1})", [](I x) { return host::truncating_mod(x[0], x[1]); }},
  {"mod", 2, Arithmetic, "fmod{f}({0}, {1})", [](F x) { return std::fmod(x[0], x[1]); }, 0,
   "truncating_mod({0}, {1})", [](I x) { return host::truncating_mod(x[0], x[1]); }},
  {"remainder", 2, Arithmetic, "with_sign_of_divisor(fmod{f}({0}, {1}), {1})",
   [](F x) { return host::with_sign_of_divisor(std::fmod(x[0], x[1]), x[1]); }, 1,
   "with_sign_of_divisor(truncating_mod({0}, {1}), {1})",
   [](I x) { return host::with_sign_of_divisor(host::truncating_mod(x[0], x[1]), x[1]); }},
  {"pow", 2, Arithmetic, "pow{f}({0}, {1})", [](F x) { return std::pow(x[0], x[1]); }, kLibraryUlps,
   "integer_pow({0}, {1})", [](I x) { return host::integer_pow(x[0], x[1]); }},
  {"maximum", 2, Arithmetic, "maximum({0}, {1})",
   [](F x) { return std::isnan(x[0]) || x[0] > x[1] ? x[0] : x[1]; }, 0,
   "maximum({0}, {1})", [](I x) { return std::max(x[0], x[1]); }},
  {"minimum", 2, Arithmetic, "minimum({0}, {1})",
   [](F x) { return std::isnan(x[0]) || x[0] < x[1] ? x[0] : x[1]; }, 0,
   "minimum({0}, {1})", [](I x) { return std::min(x[0], x[1]); }},

  {"truediv", 2, FloatMath, "{0} / {1}", [](F x) { return x[0] / x[1]; }, 1},
  {"reciprocal", 1, FloatMath, "1.0{f} / {0}", [](F x) { return 1 / x[0]; }, 1},
  {"sqrt", 1, FloatMath, "sqrt{f}({0})", [](F x) { return std::sqrt(x[0]); }, 1},
  {"nextafter", 2, FloatMath, "nextafter{f}({0}, {1})", [](F x) { return std::nextafter(x[0], x[1]); }, 0},
  library("rsqrt", "rsqrt{f}({0})", [](F x) { return 1 / std::sqrt(x[0]); }),
  library("exp", "exp{f}({0})", [](F x) { return std::exp(x[0]); }),
  library("exp2", "exp2{f}({0})", [](F x) { return std::exp2(x[0]); }),
  library("expm1", "expm1{f}({0})", [](F x) { return std::expm1(x[0]); }),
  library("log", "log{f}({0})", [](F x) { return std::log(x[0]); }),
  library("log2", "log2{f}({0})", [](F x) { return std::log2(x[0]); }),
  library("log10", "log10{f}({0})", [](F x) { return std::log10(x[0]); }),
  library("log1p", "log1p{f}({0})", [](F x) { return std::log1p(x[0]); }),
  library("sin", "sin{f}({0})", [](F x) { return std::sin(x[0]); }),
  library("cos", "cos{f}({0})", [](F x) { return std::cos(x[0]); }),
  library("tan", "tan{f}({0})", [](F x) { return std::tan(x[0]); }),
  library("asin", "asin{f}({0})", [](F x) { return std::asin(x[0]); }),
  library("acos", "acos{f}({0})", [](F x) { return std::acos(x[0]); }),
  library("atan", "atan{f}({0})", [](F x) { return std::atan(x[0]); }),
  library("atan2", "atan2{f}({0}, {1})", [](F x) { return std::atan2(x[0], x[1]); }, 2),
  library("sinh", "sinh{f}({0})", [](F x) { return std::sinh(x[0]); }),
  library("cosh", "cosh{f}({0})", [](F x) { return std::cosh(x[0]); }),
  library("tanh", "tanh{f}({0})", [](F x) { return std::tanh(x[0]); }),
  library("asinh", "asinh{f}({0})", [](F x) { return std::asinh(x[0]); }),
  library("acosh", "acosh{f}({0})", [](F x) { return std::acosh(x[0]); }),
  library("atanh", "atanh{f}({0})", [](F x) { return std::atanh(x[0]); }),
  library("erf", "erf{f}({0})", [](F x) { return std::erf(x[0]); }),
  library("erfc", "erfc{f}({0})", [](F x) { return std::erfc(x[0]); }),
  library("erfinv", "erfinv{f}({0})", [](F x) { return host::erfinv(x[0]); }),
  library("erfcinv", "erfcinv{f}({0})", [](F x) { return host::erfcinv(x[0]); }),
  library("lgamma", "lgamma{f}({0})", [](F x) { return host::log_gamma(x[0]); }),
  library("sigmoid", "1.0{f} / (1.0{f} + exp{f}(-{0}))", [](F x) { return 1 / (1 + std::exp(-x[0])); }),

  {"silu", 1, SameType, "{0} / (1.0{f} + exp{f}(-{0}))", [](F x) { return x[0] / (1 + std::exp(-x[0])); },
   kLibraryUlps},
  {"relu", 1, SameType, "{0} < 0 ? 0 : {0}", [](F x) { return x[0] < 0 ? 0 : x[0]; }, 0,
   "{0} < 0 ? 0 : {0}", [](I x) { return x[0] < 0 ? 0 : x[0]; }},
  {"abs", 1, SameType, "fabs{f}({0})", [](F x) { return std::fabs(x[0]); }, 0,
   "{0} < 0 ? wrapping_neg({0}) : {0}", [](I x) { return x[0] < 0 ? Int(0 - Bits(x[0])) : x[0]; }},
  {"sign", 1, SameType, "({0} > 0) - ({0} < 0)", [](F x) { return truth(x[0] > 0) - truth(x[0] < 0); }, 0,
   "({0} > 0) - ({0} < 0)", [](I x) { return flag(x[0] > 0) - flag(x[0] < 0); }},
  {"ceil", 1, SameType, "ceil{f}({0})", [](F x) { return std::ceil(x[0]); }, 0, "{0}", same},
  {"floor", 1, SameType, "floor{f}({0})", [](F x) { return std::floor(x[0]); }, 0, "{0}", same},
  {"trunc", 1, SameType, "trunc{f}({0})", [](F x) { return std::trunc(x[0]); }, 0, "{0}", same},
  {"round", 1, SameType, "rint{f}({0})", [](F x) { return std::nearbyint(x[0]); }, 0, "{0}", same},
  {"frac", 1, SameType, "{0} - trunc{f}({0})", [](F x) { return x[0] - std::trunc(x[0]); }, 0, "0", never},
  {"clamp_min", 2, SameType, "maximum({0}, {1})",
   [](F x) { return std::isnan(x[0]) || x[0] > x[1] ? x[0] : x[1]; }, 0,
   "maximum({0}, {1})", [](I x) { return std::max(x[0], x[1]); }},
  {"clamp_max", 2, SameType, "minimum({0}, {1})",
   [](F x) { return std::isnan(x[0]) || x[0] < x[1] ? x[0] : x[1]; }, 0,
   "minimum({0}, {1})", [](I x) { return std::min(x[0], x[1]); }},
  {"threshold", 3, SameType, "{0} <= {1} ? {2} : {0}", [](F x) { return x[0] <= x[1] ? x[2] : x[0]; }, 0,
   "{0} <= {1} ? {2} : {0}", [](I x) { return x[0] <= x[1] ? x[2] : x[0]; }},

  {"lt", 2, Predicate, "{0} < {1}", [](F x) { return truth(x[0] < x[1]); }, 0,
   "{0} < {1}", [](I x) { return flag(x[0] < x[1]); }},
  {"le", 2, Predicate, "{0} <= {1}", [](F x) { return truth(x[0] <= x[1]); }, 0,
   "{0} <= {1}", [](I x) { return flag(x[0] <= x[1]); }},
  {"gt", 2, Predicate, "{0} > {1}", [](F x) { return truth(x[0] > x[1]); }, 0,
   "{0} > {1}", [](I x) { return flag(x[0] > x[1]); }},
  {"ge", 2, Predicate, "{0} >= {1}", [](F x) { return truth(x[0] >= x[1]); }, 0,
   "{0} >= {1}", [](I x) { return flag(x[0] >= x[1]); }},
  {"eq", 2, Predicate, "{0} == {1}", [](F x) { return truth(x[0] == x[1]); }, 0,
   "{0} == {1}", [](I x) { return flag(x[0] == x[1]); }},
  {"ne", 2, Predicate, "{0} != {1}", [](F x) { return truth(x[0] != x[1]); }, 0,
   "{0} != {1}", [](I x) { return flag(x[0] != x[1]); }},
  {"signbit", 1, Predicate, "signbit({0})", [](F x) { return truth(std::signbit(x[0])); }, 0,
   "{0} < 0", [](I x) { return flag(x[0] < 0); }},
  {"isnan", 1, Predicate, "isnan({0})", [](F x) { return truth(std::isnan(x[0])); }, 0, "false", never},
  {"isinf", 1, Predicate, "isinf({0})", [](F x) { return truth(std::isinf(x[0])); }, 0, "false", never},
  {"isposinf", 1, Predicate, "isinf({0}) && {0} > 0", [](F x) { return truth(std::isinf(x[0]) && x[0] > 0); }, 0,
   "false", never},
  {"isneginf", 1, Predicate, "isinf({0}) && {0} < 0", [](F x) { return truth(std::isinf(x[0]) && x[0] < 0); }, 0,
   "false", never},
  {"isfinite", 1, Predicate, "isfinite({0})", [](F x) { return truth(std::isfinite(x[0])); }, 0, "true", always},
  {"isreal", 1, Predicate, "true", [](F /*x*/) { return 1.0; }, 0, "true", always},

  on_integers("logical_and", 2, Logical, "{0} && {1}", [](I x) { return x[0] & x[1]; }),
  on_integers("logical_or", 2, Logical, "{0} || {1}", [](I x) { return x[0] | x[1]; }),
  on_integers("logical_not", 1, Logical, "!{0}", [](I x) { return x[0] ^ 1; }),
  on_integers("bitwise_and", 2, Bitwise, "{0} & {1}", [](I x) { return x[0] & x[1]; }),
  on_integers("bitwise_or", 2, Bitwise, "{0} | {1}", [](I x) { return x[0] | x[1]; }),
  on_integers("bitwise_xor", 2, Bitwise, "{0} ^ {1}", [](I x) { return x[0] ^ x[1]; }),
  on_integers("bitwise_not", 1, Bitwise, "~{0}", [](I x) { return ~x[0]; }),
  on_integers("bitwise_left_shift", 2, Bitwise, "shift_left({0}, {1})",
              [](I x) { return Bits(x[1]) < 64 ? Int(Bits(x[0]) << x[1]) : 0; }),
  on_integers("bitwise_right_shift", 2, Bitwise, "shift_right({0}, {1})",
              [](I x) { return x[0] >> std::min(Bits(x[1]), Bits(63)); }),
  on_integers("logical_right_shift", 2, Bitwise, "shift_right_logical({0}, {1})",
              [](I x) { return Bits(x[1]) < 64 ? Int(Bits(x[0]) >> x[1]) : 0; }),
  on_integers("gcd", 2, Bitwise, "integer_gcd({0}, {1})",
              [](I x) { return Int(std::gcd(host::magnitude(x[0]), host::magnitude(x[1]))); }),
};

// Two functions depend on the width of their type, so computing in 64 bits and narrowing would be wrong.
constexpr Elementwise kNarrowFunctions[] = {
  {"nextafter", 2, FloatMath, "nextafterf({0}, {1})",
   [](F x) { return double(std::nextafterf(float(x[0]), float(x[1]))); }, 0},
  on_integers("logical_right_shift", 2, Bitwise, "shift_right_logical({0}, {1})",
              [](I x) { return Bits(x[1]) < 32 ? Int(std::uint32_t(x[0]) >> x[1]) : 0; }),
};

// What a random op is spelled out with. Scripts cannot call it.
constexpr Elementwise kPhilox = on_integers("philox", 3, Bitwise, "philox({0}, {1}, {2})",
                                            [](I x) { return philox::word(x[0], x[1], x[2]); });
// clang-format on

}  // namespace

const Elementwise* find_elementwise(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &Elementwise::name);
  return found == std::end(kFunctions) ? nullptr : found;
}

const Elementwise& elementwise(std::string_view name) {
  const Elementwise* function = name == kPhilox.name ? &kPhilox : find_elementwise(name);
  if (function == nullptr) throw fault(fmt::format("there is no elementwise function {}", name));
  return *function;
}

const Elementwise& specialize(const Elementwise& function, DataType operand_type) {
  const auto* narrow = std::ranges::find(kNarrowFunctions, function.name, &Elementwise::name);
  return size_in_bytes(operand_type) < 8 && narrow != std::end(kNarrowFunctions) ? *narrow
                                                                                 : elementwise(function.name);
}

std::span<const Elementwise> all_elementwise() { return kFunctions; }

Number apply(const Elementwise& function, std::span<const Number> operands, DataType operand_type,
             DataType result_type) {
  FloatOperands floats = {};
  IntegerOperands integers = {};
  const bool floating = is_floating(operand_type);
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    const bool is_condition = function.rule == Select && slot == 0;
    const Number value = convert(operands[slot], is_condition ? DataType::Bool : operand_type);
    if (floating) {
      floats.at(slot) = as_double(value);
    } else {
      integers.at(slot) = as_integer(value);
    }
  }
  if (floating) return convert(function.on_floats(floats), result_type);
  return convert(function.on_integers(integers), result_type);
}

}  // namespace fusestep
