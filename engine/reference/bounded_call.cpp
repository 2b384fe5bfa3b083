#include "engine/reference/bounded_call.h"

#include <string_view>
#include <utility>

#include "engine/support/containers.h"
#include "engine/support/error.h"

namespace fusestep::reference {
namespace {

using Behaviour = RealCall::Behaviour;

constexpr std::pair<std::string_view, Behaviour> kBehaviours[] = {
    {"add", Behaviour::Rounded},        {"sub", Behaviour::Rounded},     {"mul", Behaviour::Rounded},
    {"div", Behaviour::Rounded},        {"truediv", Behaviour::Rounded}, {"reciprocal", Behaviour::Rounded},
    {"sqrt", Behaviour::Rounded},       {"sin", Behaviour::Curved},      {"cos", Behaviour::Curved},
    {"sigmoid", Behaviour::Logistic},   {"silu", Behaviour::Logistic},   {"lgamma", Behaviour::LogGamma},
    {"tan", Behaviour::Tangent},        {"frac", Behaviour::Sawtooth},   {"fmod", Behaviour::Sawtooth},
    {"remainder", Behaviour::Sawtooth}, {"mod", Behaviour::Sawtooth},    {"eq", Behaviour::Equality},
    {"ne", Behaviour::Equality},        {"threshold", Behaviour::Step},
};

/// In each operand, while the others stay fixed and nothing overflows.
constexpr std::string_view kMonotonicOnIntegers[] = {"add",     "sub", "mul", "neg", "maximum",
                                                     "minimum", "lt",  "le",  "gt",  "ge"};

/// The values of one operand that are tried.
template <typename Value>
struct Samples {
  static constexpr int kMost = 8;

  void add(Value value) { values[count++] = value; }
  [[nodiscard]] const Value* begin() const { return values.data(); }
  [[nodiscard]] const Value* end() const { return values.data() + count; }

  std::array<Value, kMost> values;
  int count = 0;
};

template <typename Value>
Samples<Value> ends_of(const Bounded<Value>& operand) {
  Samples<Value> samples;
  samples.add(operand.low);
  if (!operand.is_certain()) samples.add(operand.high);
  return samples;
}

/// Both zeros count: between them a reciprocal goes from one infinity to the other.
Samples<double> ends_and_zeros(const Real& operand) {
  Samples<double> samples = ends_of(operand);
  if (operand.low < 0 && operand.high >= 0) samples.add(-0.0);
  if (operand.low <= 0 && operand.high > 0) samples.add(0.0);
  return samples;
}

template <typename Value, typename Function>
Bounded<Value> range_over(const std::array<Samples<Value>, 3>& samples, Function function, Value value) {
  auto range = Bounded<Value>::exactly(value);
  for (const Value first : samples[0]) {
    for (const Value second : samples[1]) {
      for (const Value third : samples[2]) range.allow(function({first, second, third}));
    }
  }
  return range;
}

template <typename Operands>
bool all_certain(const Operands& operands) {
  return operands[0].is_certain() && operands[1].is_certain() && operands[2].is_certain();
}

bool fits_float(double value) { return static_cast<float>(value) == value; }

bool crosses_whole_quotient(const Real& dividend, const Real& divisor) {
  const std::array samples = {ends_of(dividend), ends_and_zeros(divisor), ends_of(Real{})};
  const auto quotient = [](FloatOperands pair) { return std::floor(pair[0] / pair[1]); };
  return !range_over(samples, quotient, quotient({dividend.low, divisor.low})).is_certain();
}

}  // namespace

RealCall::RealCall(const Elementwise& function, DataType operand_type)
    : function_(&function), precision_(operand_type), behaviour_(Behaviour::Plain) {
  ensure(function.on_floats != nullptr, "the function takes floats");
  for (const auto& [name, behaviour] : kBehaviours) {
    if (name == function.name) behaviour_ = behaviour;
  }
}

Real RealCall::operator()(const Operands& operands) const {
  const double value = function_->on_floats({operands[0].value, operands[1].value, operands[2].value});
  const Real exact = all_certain(operands) ? Real::exactly(value) : exact_range(operands, value);
  return precision_.round(with_own_error(exact, operands));
}

Real RealCall::exact_range(const Operands& operands, double value) const {
  const auto& [first, second, third] = operands;
  if (first.is_open() || second.is_open() || third.is_open()) return Real::anything(value);

  Real range = range_over<double>({ends_and_zeros(first), ends_and_zeros(second), ends_and_zeros(third)},
                                  function_->on_floats, value);
  const double width = first.high - first.low;
  const bool touching = first.low <= second.high && second.low <= first.high;
  switch (behaviour_) {
    case Behaviour::Plain:
    case Behaviour::Rounded: break;
    case Behaviour::Curved:
    case Behaviour::Logistic:
    case Behaviour::LogGamma:
      if (!std::isfinite(width)) return Real::anything(value);
      range = {value, range.low - width * width / 4, range.high + width * width / 4};
      break;
    case Behaviour::Tangent:
      if (width > 3 || std::tan(first.low) > std::tan(first.high)) return Real::anything(value);
      break;
    case Behaviour::Sawtooth:
      if (crosses_whole_quotient(first, function_->arity == 1 ? Real::exactly(1) : second)) {
        return Real::anything(value);
      }
      break;
    case Behaviour::Equality:
      if (touching) range = {value, 0, 1};
      break;
    case Behaviour::Step:
      if (touching) range.allow(second);
      break;
  }
  return range;
}

Real RealCall::with_own_error(Real exact, const Operands& operands) const {
  if (function_->ulps == 0) return exact;

  const double least = operands[0].low;
  if (behaviour_ == Behaviour::Logistic && least < -80 && std::exp(-least) > precision_.largest() / 2) {
    exact.allow(0.0);
  }
  if (behaviour_ == Behaviour::LogGamma && least > -24 && least < -2) {
    const double error = -least * function_->ulps * precision_.epsilon();
    exact = {exact.value, exact.low - error, exact.high + error};
  }

  // Arithmetic on floats whose result is a float again has rounded nothing, in either precision.
  const auto is_float = [](const Real& operand) { return operand.is_certain() && fits_float(operand.value); };
  const bool may_be_exact =
      behaviour_ == Behaviour::Rounded && (precision_.single || std::ranges::all_of(operands, is_float));

  const double ulps = function_->ulps;
  const auto moved = [&](double bound, double direction) {
    if (!std::isfinite(bound) || bound == 0 || (may_be_exact && fits_float(bound))) return bound;
    const double ulp = std::max(std::abs(bound) * precision_.epsilon(), precision_.smallest());
    const double widened = bound + direction * ulps * ulp;
    return std::signbit(widened) == std::signbit(bound) ? widened : std::copysign(0.0, bound);
  };
  return {exact.value, moved(exact.low, -1), moved(exact.high, 1)};
}

IntegerCall::IntegerCall(const Elementwise& function)
    : function_(&function), monotonic_(contains(kMonotonicOnIntegers, function.name)) {
  ensure(function.on_integers != nullptr, "the function takes integers");
}

Integer IntegerCall::operator()(const Operands& operands) const {
  const std::int64_t value =
      function_->on_integers({operands[0].value, operands[1].value, operands[2].value});
  if (all_certain(operands)) return Integer::exactly(value);

  constexpr std::int64_t kNoOverflow = std::int64_t{1} << 31;
  std::array<Samples<std::int64_t>, 3> samples;
  for (size_t slot = 0; slot < samples.size(); ++slot) {
    const Integer& operand = operands[slot];
    const bool modest = operand.low > -kNoOverflow && operand.high < kNoOverflow;
    if (operand.is_certain() || (monotonic_ && modest)) {
      samples[slot] = ends_of(operand);
    } else if (modest && operand.high - operand.low < Samples<std::int64_t>::kMost) {
      for (std::int64_t each = operand.low; each <= operand.high; ++each) samples[slot].add(each);
    } else {
      return Integer::anything(value);
    }
  }
  return range_over(samples, function_->on_integers, value);
}

}  // namespace fusestep::reference
