// The bounds must admit what any right kernel computes, and little else. The "kernels" here are float
// arithmetic on the host.

#include <cmath>
#include <numeric>

#include "engine/data/generate.h"
#include "tests/engine/reference/fusion.h"

namespace fusestep {
namespace {

using enum DataType;

std::vector<double> drawn(int count, Fill fill, int seed = 0) {
  return doubles(generate({{.sizes = {count}, .strides = {1}}, count, std::move(fill)}, seed));
}

/// As `threads` threads add, each taking every `threads`-th term, before a tree joins them.
float strided_sum(const std::vector<double>& terms, size_t threads) {
  std::vector<float> partial(threads);
  for (size_t index = 0; index < terms.size(); ++index)
    partial[index % threads] += static_cast<float>(terms[index]);
  for (size_t half = threads / 2; half > 0; half /= 2) {
    for (size_t index = 0; index < half; ++index) partial[index] += partial[index + half];
  }
  return partial[0];
}

Expected expected_sum(const std::vector<double>& terms) {
  Fusion fusion;
  return fusion.expect(fusion.reduce("sum", fusion.floats(terms), std::nullopt));
}

TEST(Bounds, AdmitEveryOrderOfSummation) {
  std::vector<double> one_large(3000, 0x1p-25);
  one_large.back() = 1;
  std::vector<double> alternating = drawn(20000, {Fill::Kind::Uniform, 1, 2});
  for (size_t index = 0; index < alternating.size(); index += 2) alternating[index] *= -1;

  for (std::vector<double> terms : {drawn(3, {}), drawn(1000, {}), drawn(50000, {Fill::Kind::Uniform, 0, 1}),
                                    std::vector<double>(100000, 0.1F), one_large, alternating}) {
    const Expected expected = expected_sum(terms);
    for (int order = 0; order < 3; ++order) {
      for (const size_t threads : {1, 2, 4, 32, 1024}) {
        EXPECT_TRUE(expected.admits(0, strided_sum(terms, threads)))
            << terms.size() << " terms, order " << order << ", " << threads << " threads";
      }
      if (order == 0) std::ranges::reverse(terms);
      if (order == 1) std::ranges::sort(terms);
    }
  }
}

TEST(Bounds, RefuseASumThatLostOrDoubledOneTerm) {
  for (const int count : {7, 1000, 20000}) {
    std::vector<double> terms = drawn(count, {Fill::Kind::Uniform, 0.5, 1.5});
    terms.back() = 1;
    const Expected expected = expected_sum(terms);
    for (const double last : {0, 2}) {
      terms.back() = last;
      EXPECT_FALSE(expected.admits(0, strided_sum(terms, 32))) << count;
    }
  }
}

TEST(Bounds, WholeNumbersAddExactlyAtAnyLength) {
  const Expected expected = expected_sum(drawn(300000, {Fill::Kind::Integer, -9, 10}));
  EXPECT_EQ(expected.low.at(0), expected.high.at(0));
}

TEST(Bounds, AdmitAProductInEitherDirectionButNotALostFactor) {
  const std::vector<double> factors = drawn(500, {Fill::Kind::Uniform, 0.9, 1.1});
  Fusion fusion;
  const Expected expected = fusion.expect(fusion.reduce("prod", fusion.floats(factors), std::nullopt));
  const auto times = [](float product, double factor) { return product * static_cast<float>(factor); };
  EXPECT_TRUE(expected.admits(0, std::accumulate(factors.begin(), factors.end(), 1.0F, times)));
  EXPECT_TRUE(expected.admits(0, std::accumulate(factors.rbegin(), factors.rend(), 1.0F, times)));
  EXPECT_FALSE(expected.admits(0, std::accumulate(factors.begin() + 1, factors.end(), 1.0F, times)));
}

template <typename Real>
void expect_fused_and_unfused(DataType type) {
  const std::vector<double> values = drawn(200, {});
  Fusion fusion;
  const TensorId x = fusion.input(type, {200}, values);
  const TensorId third = fusion.call("mul", {x, real(1.0 / 3)});
  const Expected expected = fusion.expect(fusion.call("sub", {fusion.call("mul", {third, real(3)}), x}));
  for (int index = 0; index < 200; ++index) {
    const auto each = static_cast<Real>(values[index]);
    const Real scaled = each * Real(1.0 / 3);
    EXPECT_TRUE(expected.admits(index, scaled * 3 - each));
    EXPECT_TRUE(expected.admits(index, std::fma(scaled, Real{3}, -each)));
    EXPECT_FALSE(expected.admits(index, each * 8 * std::numeric_limits<Real>::epsilon()));
  }
}

TEST(Bounds, AdmitCancellationWithAndWithoutContraction) {
  expect_fused_and_unfused<float>(Float);
  expect_fused_and_unfused<double>(Double);
}

TEST(Bounds, RefuseAConstantThatIsWrongInItsFifthDigit) {
  const std::vector<double> values = drawn(100, {Fill::Kind::Uniform, 0.1, 1});
  Fusion fusion;
  const Expected expected =
      fusion.expect(fusion.call("tanh", {fusion.call("mul", {fusion.floats(values), real(0.79788)})}));
  for (int index = 0; index < 100; ++index) {
    EXPECT_TRUE(expected.admits(index, std::tanh(static_cast<float>(values[index]) * 0.79788F)));
    EXPECT_FALSE(expected.admits(index, std::tanh(static_cast<float>(values[index]) * 0.79789F)));
  }
}

/// x / 3 * 3, which is x give or take a rounding.
TensorId almost(Fusion& fusion, const std::vector<double>& values) {
  return fusion.call("mul", {fusion.call("div", {fusion.floats(values), real(3)}), real(3)});
}

void expect_bounds(const Expected& expected, const std::vector<double>& low,
                   const std::vector<double>& high) {
  EXPECT_EQ(doubles(expected.low), low);
  EXPECT_EQ(doubles(expected.high), high);
}

TEST(Bounds, ACastIsExactExceptBesideATie) {
  Fusion fusion;
  expect_bounds(fusion.expect(fusion.to(almost(fusion, {1.002, 1.00390625}), BFloat16)), {1, 1},
                {1, 1.0078125});
  expect_bounds(fusion.expect(fusion.to(almost(fusion, {1.6, 2}), Int)), {1, 1}, {1, 2});
}

TEST(Bounds, AComparisonIsOpenOnlyWhereItsOperandsTouch) {
  Fusion fusion;
  const TensorId x = almost(fusion, {0.999, 1, 1.001});
  const TensorId less = fusion.call("lt", {x, real(1)});
  expect_bounds(fusion.expect(less), {1, 0, 0}, {1, 1, 0});
  expect_bounds(fusion.expect(fusion.call("eq", {x, real(1)})), {0, 0, 0}, {0, 1, 0});
  expect_bounds(fusion.expect(fusion.call("where", {less, real(5), real(7)})), {5, 5, 7}, {5, 7, 7});
  expect_bounds(fusion.expect(fusion.reduce("sum", less, std::nullopt)), {1}, {2});
}

TEST(Bounds, SortedIndicesAreUncertainOnlyAmongValuesThatTouch) {
  Fusion fusion;
  expect_bounds(fusion.expect(fusion.raw({OpKind::Argsort, {almost(fusion, {1, 5, 1})}, {0, 0}}, Int)),
                {0, 0, 1}, {2, 2, 1});
}

TEST(Bounds, PolesAndJumpsWithinReachLeaveAnElementOpen) {
  Fusion fusion;
  const TensorId x = fusion.call("sub", {almost(fusion, {1, 1.25}), real(1)});
  for (const char* name : {"reciprocal", "sqrt", "log", "frac"}) {
    const Expected expected = fusion.expect(fusion.call(name, {x}));
    EXPECT_TRUE(expected.admits(0, kNan)) << name;
    EXPECT_FALSE(expected.admits(1, as_double(expected.value.at(1)) * 1.0001)) << name;
  }
}

TEST(Bounds, TheBranchNotTakenHasNoSay) {
  Fusion fusion;
  const TensorId open = fusion.call("reciprocal", {fusion.call("sub", {almost(fusion, {1}), real(1)})});
  expect_bounds(fusion.expect(fusion.call("where", {fusion.input(Bool, {1}, {0}), open, real(2)})), {2}, {2});
}

TEST(Bounds, OverflowAndUnderflowFollowTheType) {
  Fusion fusion;
  const TensorId x = fusion.floats({100, -200, -90});
  const Expected exponential = fusion.expect(fusion.call("exp", {x}));
  EXPECT_EQ(exponential.low.at(0), Number{kInfinity});
  EXPECT_EQ(exponential.low.at(1), Number{0.0});
  EXPECT_TRUE(fusion.expect(fusion.call("silu", {x})).admits(2, -90 / (1 + std::exp(90.0F))));
}

}  // namespace
}  // namespace fusestep
