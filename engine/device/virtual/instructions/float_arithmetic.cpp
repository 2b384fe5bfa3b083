#include <algorithm>
#include <limits>

#include "engine/device/virtual/instructions/floats.h"

namespace fusestep::vgpu {
namespace {

struct Operation {
  int arity = 0;  ///< 0 if there is no such operation.
  Handler handler = nullptr;
};

/// 2^x to float precision, in a form that vectorises: 2^whole times a Taylor series for the rest.
float power_of_two(float x) {
  constexpr double kLn2 = 0.6931471805599453;
  const float clamped = x > -160 ? (x < 160 ? x : 160) : -160;
  const float whole = std::rint(clamped);
  const double t = (clamped - whole) * kLn2;
  const double rest =
      1 + t * (1 + t * (1. / 2 +
                        t * (1. / 6 + t * (1. / 24 + t * (1. / 120 + t * (1. / 720 + t * (1. / 5040)))))));
  const auto scale =
      std::bit_cast<double>(static_cast<U64>(static_cast<U32>(static_cast<S32>(whole) + 1023)) << 52);
  return std::isnan(x) ? x : static_cast<float>(rest * scale);
}

/// For a function that calls the host's library, and so gains nothing from computing idle lanes.
template <typename Function>
Handler on_active_floats(Function /*function*/) {
  return [](const Instruction& instruction, Warp& warp, LaneMask mask) {
    for (const int lane : LanesOf{mask}) {
      warp.values<float>(instruction.rows[0])[lane] =
          Function()(warp.values<float>(instruction.rows[1])[lane]);
    }
    warp.work += std::popcount(mask);
  };
}

/// The hardware's approximations are computed as accurately as the host can.
Operation approximation(const Decoder& decoder) {
  if (decoder.is("ex2")) return {1, uniform<float, 1>([](float a) { return power_of_two(a); })};
  if (decoder.is("lg2")) return {1, on_active_floats([](float a) { return std::log2(a); })};
  if (decoder.is("sin")) return {1, on_active_floats([](float a) { return std::sin(a); })};
  if (decoder.is("cos")) return {1, on_active_floats([](float a) { return std::cos(a); })};
  if (decoder.is("tanh")) return {1, on_active_floats([](float a) { return std::tanh(a); })};
  return {};
}

Operation extremum(Decoder& decoder, Type type) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  if (type == kF32 && decoder.take("NaN")) {
    const auto least = [](float a, float b) { return std::isunordered(a, b) ? kNan : minimum_number(a, b); };
    const auto most = [](float a, float b) { return std::isunordered(a, b) ? kNan : maximum_number(a, b); };
    return {2, decoder.is("min") ? uniform<float, 2>(least) : uniform<float, 2>(most)};
  }
  return {2, decoder.is("min") ? on_floats<2>(type, [](auto a, auto b) { return minimum_number(a, b); })
                               : on_floats<2>(type, [](auto a, auto b) { return maximum_number(a, b); })};
}

/// `div.approx` multiplies by a reciprocal, which is flushed to zero if it would be subnormal.
float approximate_quotient(float a, float b) {
  return std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
}

double upper_word_of(double value) { return std::bit_cast<double>(std::bit_cast<U64>(value) >> 32 << 32); }

/// `rcp.approx.ftz.f64` and its `rsqrt` read and write only the upper word.
Operation gross_approximation(const Decoder& decoder) {
  if (decoder.is("rcp"))
    return {1, uniform<double, 1>([](double a) { return upper_word_of(1 / upper_word_of(a)); })};
  return {1, uniform<double, 1>([](double a) { return upper_word_of(1 / std::sqrt(upper_word_of(a))); })};
}

Operation operation_of(Decoder& decoder, Type type) {
  if ((decoder.is("rcp") || decoder.is("rsqrt")) && decoder.mnemonic().ends_with(".ftz.f64"))
    return gross_approximation(decoder);
  if (decoder.is("add")) return {2, on_floats<2>(type, std::plus<>())};
  if (decoder.is("sub")) return {2, on_floats<2>(type, std::minus<>())};
  if (decoder.is("mul")) return {2, on_floats<2>(type, std::multiplies<>())};
  if (decoder.is("div") && type == kF32 && decoder.take("approx"))
    return {2, uniform<float, 2>([](float a, float b) { return approximate_quotient(a, b); })};
  if (decoder.is("div")) return {2, on_floats<2>(type, std::divides<>())};
  if (decoder.is("fma") || decoder.is("mad")) {
    return {3, on_floats<3>(type, [](auto a, auto b, auto c) { return std::fma(a, b, c); })};
  }
  if (decoder.is("neg")) return {1, on_floats<1>(type, std::negate<>())};
  if (decoder.is("abs")) return {1, on_floats<1>(type, [](auto a) { return std::abs(a); })};
  if (decoder.is("copysign"))
    return {2, on_floats<2>(type, [](auto a, auto b) { return std::copysign(b, a); })};
  if (decoder.is("min") || decoder.is("max")) return extremum(decoder, type);
  if (decoder.is("rcp")) return {1, on_floats<1>(type, [](auto a) { return 1 / a; })};
  if (decoder.is("sqrt")) return {1, on_floats<1>(type, [](auto a) { return std::sqrt(a); })};
  if (decoder.is("rsqrt")) return {1, on_floats<1>(type, [](double a) { return 1 / std::sqrt(a); })};
  return type == kF32 ? approximation(decoder) : Operation{};
}

}  // namespace

bool decode_float_arithmetic(Decoder& decoder) {
  if (decoder.type_count() != 1 || (decoder.type() != kF32 && decoder.type() != kF64)) return false;
  const Type type = decoder.type();
  const Operation operation = operation_of(decoder, type);
  if (operation.arity == 0) return false;

  decoder.take_any({"approx", "full"});
  const bool flushes = decoder.take("ftz");
  std::array<Row, 3> sources;
  for (int index = 0; index < operation.arity; ++index) {
    sources[index] = decoder.source(index + 1, type);
    if (flushes) sources[index] = flushed(decoder, type, sources[index]);
  }
  const Row result = decoder.result(0, type);
  emit_rounded(decoder, take_rounding(decoder), operation.handler,
               {result, sources[0], sources[1], sources[2]});
  if (flushes) emit_flush(decoder, type, result, result);
  if (decoder.take("sat")) emit_saturate(decoder, type, result);
  return true;
}

}  // namespace fusestep::vgpu
