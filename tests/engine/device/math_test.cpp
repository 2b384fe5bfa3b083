#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "tests/engine/device/kernel_test.h"

// CUDA's math library, as NVRTC expands it, against the host's long double functions.
namespace fusestep {
namespace {

using Exact = long double;
constexpr Exact kPi = std::numbers::pi_v<Exact>;

struct MathFunction {
  std::string call;
  int ulps;  ///< CUDA's own functions are not correctly rounded.
  Exact (*exact)(Exact x, Exact y);
  Exact least_scale = 0;  ///< Near a zero of the function, errors are counted in the last place of this.
};

/// The x at which the falling function erfc is `y`, by bisection.
Exact inverse_erfc(Exact y) {
  if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
  Exact low = -30;
  Exact high = 30;
  for (int step = 0; step < 100; ++step) (std::erfc((low + high) / 2) > y ? low : high) = (low + high) / 2;
  return y == 1 ? 0 : low;
}

Exact inverse_erf(Exact y) {
  if (std::abs(y) < 1e-9L) return y * std::sqrt(kPi) / 2;
  Exact x = std::copysign(inverse_erfc(1 - std::abs(y)), y);
  if (std::abs(y) < 0.5L) x -= (std::erf(x) - y) * std::sqrt(kPi) / 2 * std::exp(x * x);
  return x;
}

#define AS_HOST(name, ulps) {#name "(x)", ulps, [](Exact x, Exact) { return std::name(x); }}
#define AS_HOST2(name, ulps) {#name "(x, y)", ulps, [](Exact x, Exact y) { return std::name(x, y); }}

const std::vector<MathFunction> kFunctions = {
    AS_HOST(exp, 2),
    AS_HOST(exp2, 2),
    AS_HOST(expm1, 2),
    AS_HOST(log, 2),
    AS_HOST(log2, 2),
    AS_HOST(log10, 2),
    AS_HOST(log1p, 2),
    AS_HOST(sin, 2),
    AS_HOST(cos, 2),
    AS_HOST(tan, 4),
    AS_HOST(asin, 2),
    AS_HOST(acos, 2),
    AS_HOST(atan, 2),
    AS_HOST(sinh, 3),
    AS_HOST(cosh, 2),
    AS_HOST(tanh, 2),
    AS_HOST(asinh, 3),
    AS_HOST(acosh, 4),
    AS_HOST(atanh, 3),
    AS_HOST(erf, 2),
    AS_HOST(erfc, 5),
    AS_HOST(tgamma, 10),
    AS_HOST(cbrt, 1),
    AS_HOST(sqrt, 0),
    AS_HOST(floor, 0),
    AS_HOST(ceil, 0),
    AS_HOST(trunc, 0),
    AS_HOST(rint, 0),
    AS_HOST(round, 0),
    AS_HOST(fabs, 0),
    AS_HOST(logb, 0),
    AS_HOST2(pow, 4),
    AS_HOST2(atan2, 3),
    AS_HOST2(hypot, 3),
    AS_HOST2(fmod, 0),
    AS_HOST2(remainder, 0),
    AS_HOST2(fmin, 0),
    AS_HOST2(fmax, 0),
    AS_HOST2(copysign, 0),
    AS_HOST2(fdim, 1),
    {"x / y", 1, [](Exact x, Exact y) { return x / y; }},
    {"exp10(x)", 2, [](Exact x, Exact) { return std::pow(10.0L, x); }},
    {"rsqrt(x)", 2, [](Exact x, Exact) { return 1 / std::sqrt(x); }},
    {"rcbrt(x)", 2, [](Exact x, Exact) { return 1 / std::cbrt(x); }},
    {"normcdf(x)", 6, [](Exact x, Exact) { return std::erfc(-x / std::sqrt(2.0L)) / 2; }},
    {"erfinv(x)", 6, [](Exact x, Exact) { return inverse_erf(x); }},
    {"erfcinv(x)", 6, [](Exact x, Exact) { return inverse_erfc(x); }},
    {"ldexp(x, 5)", 0, [](Exact x, Exact) { return x * 32; }},
    {"lgamma(x)", 16, [](Exact x, Exact) { return std::lgamma(x); }, 1},
};

template <typename Float>
class MathTest : public KernelTest {
 public:
  using Limits = std::numeric_limits<Float>;
  static constexpr const char* kType = sizeof(Float) == 4 ? "float" : "double";

  /// Every pair of some special and some ordinary values, so the lanes of a warp take different paths.
  MathTest() {
    const std::vector<Float> magnitudes = {0,
                                           Limits::denorm_min(),
                                           Limits::min(),
                                           1e-20,
                                           1e-4,
                                           0.1,
                                           0.5,
                                           0.73,
                                           0.999,
                                           1,
                                           1.5,
                                           2,
                                           2.5,
                                           3,
                                           7.3,
                                           20.25,
                                           87,
                                           1000.7,
                                           123456.7,
                                           1e10,
                                           1e22,
                                           Limits::max(),
                                           Limits::infinity()};
    std::vector<Float> values = {Limits::quiet_NaN()};
    for (const Float magnitude : magnitudes) values.insert(values.end(), {magnitude, -magnitude});
    for (const Float y : values) {
      xs.insert(xs.end(), values.begin(), values.end());
      ys.insert(ys.end(), values.size(), y);
    }
  }

  /// The results for all pairs, call after call.
  std::vector<Float> evaluate(const std::vector<std::string>& calls, int architecture = 90) {
    std::string cuda = fmt::format(
        "KERNEL({0}* xs, {0}* ys, {0}* out) {{ int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
        "if (i >= {1}) return; {0} x = xs[i], y = ys[i];\n",
        kType, xs.size());
    for (size_t row = 0; row < calls.size(); ++row)
      cuda += fmt::format("out[{} + i] = {};\n", row * xs.size(), calls[row]);
    const BufferAddress out = unwritten<Float>(calls.size() * xs.size());
    run_clean(ptx_of(cuda + "}", architecture), line_of(std::ssize(xs) / 128 + 1, 128),
              {upload(xs), upload(ys), out});
    return download<Float>(out, calls.size() * xs.size());
  }

  static bool is_close(Float got, Exact exact, const MathFunction& function) {
    const auto rounded = static_cast<Float>(exact);
    if (std::isnan(rounded)) return std::isnan(got);
    if (got == rounded) return true;
    if (!std::isfinite(rounded)) return false;
    // Infinity is one step past the largest number, and correct rounding is off by half a step itself.
    const Exact value = std::isinf(got) ? std::copysign(std::scalbn(1.0L, Limits::max_exponent), got) : got;
    const Exact scale = std::max({std::abs(exact), Exact{Limits::min()}, function.least_scale});
    return std::abs(value - exact) <=
           (function.ulps + 0.5L) * std::scalbn(Exact{Limits::epsilon()}, std::ilogb(scale));
  }

  void check_all_functions(int architecture) {
    std::vector<std::string> calls;
    for (const MathFunction& function : kFunctions) calls.push_back(function.call);
    const std::vector<Float> results = evaluate(calls, architecture);
    for (size_t row = 0; row < kFunctions.size(); ++row) {
      const MathFunction& function = kFunctions[row];
      const bool is_unary = !function.call.ends_with("y)") && !function.call.ends_with('y');
      for (size_t pair = 0; pair < xs.size() && (!is_unary || std::isnan(ys[pair])); ++pair) {
        const Float got = results[row * xs.size() + pair];
        const Exact exact = function.exact(xs[pair], ys[pair]);
        EXPECT_TRUE(is_close(got, exact, function)) << fmt::format(
            "{} at x = {}, y = {} is {}, not {}", function.call, xs[pair], ys[pair], got, exact);
      }
    }
  }

  std::vector<Float> xs;
  std::vector<Float> ys;
};

using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(MathTest, Floats);

TYPED_TEST(MathTest, EveryFunctionIsRightOnSpecialOrdinaryAndHugeArguments) { this->check_all_functions(90); }

TYPED_TEST(MathTest, TheNewerCompilersCodeIsRightToo) { this->check_all_functions(100); }

TYPED_TEST(MathTest, AHostWithoutAvx2GetsTheSameBits) {
  const std::vector<std::string> calls = {"exp(x)", "pow(x, y)", "sin(x)", "rint(x)", "(int)x", "fmin(x, y)"};
  const std::vector<TypeParam> vectorised = this->evaluate(calls);
  setenv("FUSESTEP_NO_AVX2", "1", 1);
  const std::vector<TypeParam> plain = this->evaluate(calls);
  unsetenv("FUSESTEP_NO_AVX2");
  for (size_t index = 0; index < plain.size(); ++index) {
    ASSERT_TRUE(std::isnan(plain[index]) ? std::isnan(vectorised[index]) : plain[index] == vectorised[index])
        << index;
  }
}

TYPED_TEST(MathTest, NextafterStepsByOneValue) {
  const std::vector<TypeParam> results = this->evaluate({"nextafter(x, y)"});
  for (size_t pair = 0; pair < results.size(); ++pair) {
    const TypeParam expected = std::nextafter(this->xs[pair], this->ys[pair]);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(results[pair]) : results[pair] == expected) << pair;
  }
}

using IntegerTest = KernelTest;

TEST_F(IntegerTest, DivisionIsExactAtEveryWidthAndSign) {
  const std::vector<std::int64_t> values = {1,
                                            2,
                                            3,
                                            7,
                                            -2,
                                            -7,
                                            65537,
                                            2147483646,
                                            -2147483647,
                                            4294967294,
                                            4294967297,
                                            123456789012345,
                                            -987654321098765,
                                            INT64_MAX - 1,
                                            INT64_MIN + 1};
  const int count = static_cast<int>(values.size());
  const BufferAddress out = unwritten<std::int64_t>(count * count * 8);
  run_clean(
      ptx_of(
          R"(template <typename T> __device__ void divide(T a, T b, long long* out) { out[0] = a / b; out[1] = a % b; }
    KERNEL(long long* in, long long* out) {
      const long long a = in[threadIdx.x], b = in[blockIdx.x];
      out += 8 * (blockIdx.x * blockDim.x + threadIdx.x);
      divide<long long>(a, b, out);
      divide<unsigned long long>(a, b, out + 2);
      divide<int>(a, b, out + 4);
      divide<unsigned>(a, b, out + 6);
    })"),
      line_of(count, count), {upload(values), out});

  std::vector<std::int64_t> expected;
  const auto divide = [&]<typename Integer>(Integer a, Integer b) {
    expected.insert(expected.end(), {static_cast<std::int64_t>(a / b), static_cast<std::int64_t>(a % b)});
  };
  for (const std::int64_t b : values) {
    for (const std::int64_t a : values) {
      divide(a, b);
      divide(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b));
      divide(static_cast<int>(a), static_cast<int>(b));
      divide(static_cast<unsigned>(a), static_cast<unsigned>(b));
    }
  }
  EXPECT_EQ(download<std::int64_t>(out, expected.size()), expected);
}

}  // namespace
}  // namespace fusestep
