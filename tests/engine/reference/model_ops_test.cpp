#include <cmath>

#include "engine/ir/attention.h"
#include "engine/ir/index_ops.h"
#include "engine/ir/matrix_ops.h"
#include "engine/ir/philox.h"
#include "engine/ir/random_ops.h"
#include "engine/ir/row_ops.h"
#include "engine/ir/shape_ops.h"
#include "tests/engine/reference/fusion.h"

namespace fusestep {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using enum DataType;

class ModelOps : public testing::Test {
 protected:
  /// The values of a tensor that the reference leaves no doubt about.
  [[nodiscard]] std::vector<double> exact(TensorId tensor) const {
    const Expected expected = fusion.expect(tensor);
    EXPECT_EQ(doubles(expected.low), doubles(expected.high));
    return doubles(expected.value);
  }

  [[nodiscard]] std::vector<double> values(TensorId tensor) const {
    return doubles(fusion.expect(tensor).value);
  }

  Fusion fusion;
};

std::vector<double> wave(int count, double phase, double mean = 0) {
  std::vector<double> values;
  for (int index = 0; index < count; ++index) values.push_back(mean + std::sin(phase + 1.7 * index * index));
  return values;
}

TEST_F(ModelOps, AVarianceDividesByTheCountLessItsCorrection) {
  const TensorId x = fusion.input(Half, {2, 3}, {1, 2, 6, 4, 4, 4});
  const row_ops::Sample rows{x, std::vector{-1}};
  EXPECT_THAT(values(row_ops::var(fusion, rows, 1)), ElementsAre(7, 0));
  EXPECT_THAT(values(row_ops::var(fusion, rows, 5)), ElementsAre(kInfinity, testing::IsNan()));
  const std::vector<TensorId> moments = row_ops::welford(fusion, rows);
  EXPECT_THAT(values(moments[0]), ElementsAre(3, 4));
  EXPECT_THAT(values(moments[1]), ElementsAre(14, 0));
  EXPECT_THAT(exact(moments[2]), ElementsAre(3, 3));
  EXPECT_EQ(fusion.graph()[moments[0]].type, Float);
}

TEST_F(ModelOps, WelfordsMethodPassesWhereTheTextbookFormulaFails) {
  for (const double centre : {300.0, 1e4}) {
    const TensorId x = fusion.floats(wave(1000, 0, centre));
    float count = 0;
    float mean = 0;
    float deviations = 0;
    double sum = 0;
    double squares = 0;
    for (const double each : doubles(fusion.inputs.back())) {
      const auto value = static_cast<float>(each);
      const float step = value - mean;
      mean += step / ++count;
      deviations += step * (value - mean);
      sum += each;
      squares += each * each;
    }
    // Even with exact sums, of which only the two ends are rounded.
    const float textbook = static_cast<float>(squares) - static_cast<float>(sum * sum / count);
    const Expected expected = fusion.expect(row_ops::welford(fusion, {x})[1]);
    EXPECT_TRUE(expected.admits(0, deviations)) << centre;
    EXPECT_FALSE(expected.admits(0, textbook)) << centre;
  }
}

TEST_F(ModelOps, MatmulStretchesBatchesAndDropsTheSideOfAVector) {
  const TensorId a = fusion.input(BFloat16, {2, 1, 2}, {1, 2, 3, 4});
  const TensorId b = fusion.input(BFloat16, {2, 2}, {1, 10, 2, 20});
  const TensorId v = fusion.input(BFloat16, {2}, {1, -1});
  EXPECT_THAT(exact(matrix_ops::matmul(fusion, a, b)), ElementsAre(5, 50, 11, 110));
  EXPECT_THAT(exact(matrix_ops::matmul(fusion, v, b)), ElementsAre(-1, -10));
  EXPECT_THAT(exact(matrix_ops::matmul(fusion, b, v)), ElementsAre(-9, -18));
  EXPECT_THAT(exact(matrix_ops::linear(fusion, a, b, v)), ElementsAre(22, 41, 44, 85));
  EXPECT_THAT([&] { matrix_ops::matmul(fusion, a, fusion.floats({1, 2})); },
              ThrowsMessage<Error>(HasSubstr("one dtype, not BFloat16 and Float")));
}

TEST_F(ModelOps, LinearRoundsOnlyAfterItsBias) {
  const TensorId x = fusion.input(BFloat16, {2}, {256, 1});
  const TensorId ones = fusion.input(BFloat16, {1, 2}, {1, 1});
  EXPECT_THAT(exact(matrix_ops::linear(fusion, x, ones, fusion.input(BFloat16, {1}, {1}))), ElementsAre(258));
}

TEST_F(ModelOps, ADotProductMayBeAddedInAnyOrderButLosesNoTerm) {
  const TensorId product =
      matrix_ops::matmul(fusion, fusion.floats(wave(4096, 0, 2)), fusion.floats(wave(4096, 1, 2)));
  const std::vector<double> left = doubles(fusion.inputs[0]);
  const std::vector<double> right = doubles(fusion.inputs[1]);
  float backwards = 0;
  for (int index = 4095; index > 0; --index) backwards += static_cast<float>(left[index] * right[index]);
  EXPECT_FALSE(fusion.expect(product).admits(0, backwards));
  EXPECT_TRUE(fusion.expect(product).admits(0, backwards + left[0] * right[0]));
}

TEST_F(ModelOps, ScansIncludeEachElementAndCarryNan) {
  const TensorId x = fusion.input(Int32, {2, 3}, {3, -1, 4, 2, 5, -2});
  EXPECT_THAT(exact(row_ops::scan(fusion, "cumsum", x, 1)), ElementsAre(3, 2, 6, 2, 7, 5));
  EXPECT_THAT(exact(row_ops::scan(fusion, "cumprod", x, 0)), ElementsAre(3, -1, 4, 6, -5, -8));
  EXPECT_THAT(exact(row_ops::scan(fusion, "cummin", x, -1)), ElementsAre(3, -1, -1, 2, 2, -2));
  EXPECT_THAT(values(row_ops::scan(fusion, "cummax", fusion.floats({1, kNan, 3}), 0)),
              ElementsAre(1, testing::IsNan(), testing::IsNan()));
}

TEST_F(ModelOps, ANearTieOpensTheIndicesOfTopkButNotItsValues) {
  const std::vector<TensorId> top =
      row_ops::topk(fusion, fusion.call("exp", {fusion.floats({1, -9, 1})}), 1, 0, true);
  EXPECT_TRUE(fusion.expect(top[1]).admits(0, std::int64_t{2}));
  EXPECT_THAT(doubles(fusion.expect(top[0]).low), ElementsAre(DoubleNear(std::exp(1), 1e-5)));
}

TEST_F(ModelOps, TheLastOfCollidingScatterWritesStays) {
  const TensorId x = fusion.input(Float, {2, 3}, {1, 2, 3, 4, 5, 6});
  const TensorId index = fusion.input(Int, {1, 3}, {2, 0, 2});
  const TensorId source = fusion.input(Float, {1, 4}, {7, 8, 9, 10});
  EXPECT_THAT(exact(index_ops::scatter(fusion, x, index, source, 1)), ElementsAre(8, 2, 9, 4, 5, 6));
  EXPECT_THAT(exact(index_ops::scatter(fusion, x, index, real(0), 1)), ElementsAre(0, 2, 0, 4, 5, 6));
}

TEST_F(ModelOps, LookupsPickRowsAndColumns) {
  const TensorId table = fusion.input(Float, {3, 2}, {3, 4, 0, 1, 6, 8});
  const TensorId ids = fusion.input(Int32, {2, 2}, {2, 1, 0, 2});
  EXPECT_THAT(exact(index_ops::embedding(fusion, ids, table, {})), ElementsAre(6, 8, 0, 1, 3, 4, 6, 8));
  EXPECT_THAT(values(index_ops::embedding(fusion, ids, table, {.max_norm = real(2.5)})),
              testing::Pointwise(DoubleNear(1e-6), {1.5, 2.0, 0.0, 1.0, 1.5, 2.0, 1.5, 2.0}));
  EXPECT_THAT(exact(index_ops::select(fusion, table, Scalar(-1), 1)), ElementsAre(4, 1, 8));
  EXPECT_THAT(exact(index_ops::index_select(fusion, table, fusion.input(Int, {2}, {2, 0}), 0)),
              ElementsAre(6, 8, 3, 4));
  EXPECT_THAT(exact(index_ops::triu(fusion, table, -1)), ElementsAre(3, 4, 0, 1, 0, 8));
}

TEST(Philox, GivesItsKnownAnswers) {
  EXPECT_THAT(philox::block({}, {}), ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(philox::block({~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}),
              ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
}

TEST_F(ModelOps, UniformDrawsAreTheTopBitsOfEachWord) {
  EXPECT_THAT(exact(random_ops::uniform(fusion, 0, 1, {2, 1}, Float, {Scalar(0), Scalar(0)})),
              ElementsAre(0x6627e8 * 0x1p-24, 0xe169c5 * 0x1p-24));
}

TEST_F(ModelOps, UniformDrawsNeverRoundUpToTheirLimit) {
  for (const DataType type : {Half, BFloat16, Float8_e5m2}) {
    EXPECT_THAT(values(random_ops::uniform(fusion, 2, 3, {5000}, type, random_ops::fresh_stream(fusion))),
                Each(testing::AllOf(testing::Ge(2), testing::Lt(3))));
  }
}

TEST_F(ModelOps, NormalDrawsHaveTheirMeanAndDeviation) {
  for (const DataType type : {Float, Double}) {
    const TensorId draws = random_ops::normal(fusion, 5, 2, {4000}, type, random_ops::fresh_stream(fusion));
    const std::vector<TensorId> moments = row_ops::var_mean(fusion, {draws}, 1);
    EXPECT_NEAR(values(moments[0])[0], 4, 0.3);
    EXPECT_NEAR(values(moments[1])[0], 5, 0.1);
  }
}

TEST_F(ModelOps, EightBitFloatsRoundToEvenAndOverflowAsInPyTorch) {
  const TensorId x = fusion.floats({17, 19, 464, 465, 0x1p-10, 0x1.8p-9, -61440});
  EXPECT_THAT(values(fusion.to(x, Float8_e4m3fn)),
              ElementsAre(16, 20, 448, testing::IsNan(), 0, 0x1p-8, testing::IsNan()));
  EXPECT_THAT(exact(fusion.to(x, Float8_e5m2)), ElementsAre(16, 20, 448, 448, 0x1p-10, 0x1.8p-9, -kInfinity));
}

TEST_F(ModelOps, CausalAttentionAveragesTheValuesSoFar) {
  const TensorId zeros = fusion.input(Double, {3, 1}, {0, 0, 0});
  const std::vector<TensorId> results =
      attention::forward(fusion, {zeros, zeros, fusion.input(Double, {3, 1}, {3, 5, 10}), {}, {}, 0, 1});
  EXPECT_THAT(values(results[0]), testing::Pointwise(DoubleNear(1e-12), {3, 4, 6}));
  EXPECT_THAT(values(results[1]), testing::Pointwise(DoubleNear(1e-12), {0.0, std::log(2), std::log(3)}));
}

TEST_F(ModelOps, NeighbouringQueryHeadsShareAKeyHeadAndAddUpItsGradient) {
  const auto fixed = [&](std::int64_t heads, const std::vector<double>& numbers) {
    return shape_ops::reshape(fusion, fusion.input(Double, {heads}, numbers), {heads, 1, 1});
  };
  const attention::Problem problem{fixed(4, {1, 2, 3, 4}), fixed(2, {1, 1}), fixed(2, {5, 7})};
  const std::vector<TensorId> saved = attention::forward(fusion, problem);
  const std::vector<TensorId> gradients =
      attention::backward(fusion, problem, {saved[0], saved[1]}, fixed(4, {1, 2, 30, 40}));
  EXPECT_THAT(values(saved[0]), testing::Pointwise(DoubleNear(1e-12), {5, 5, 7, 7}));
  EXPECT_THAT(values(gradients[2]), testing::Pointwise(DoubleNear(1e-12), {3, 70}));
}

TEST_F(ModelOps, AttentionsGradientsMatchDifferenceQuotientsUnderDropout) {
  const attention::Problem problem{.query = fusion.input(Double, {2, 3, 2}, wave(12, 0)),
                                   .key = fusion.input(Double, {2, 4, 2}, wave(16, 1)),
                                   .value = fusion.input(Double, {2, 4, 3}, wave(24, 2)),
                                   .dropout = real(0.3),
                                   .is_causal = 1};
  const TensorId upstream = fusion.input(Double, {2, 3, 3}, wave(18, 3));
  const std::vector<TensorId> saved = attention::forward(fusion, problem);
  const TensorId loss = fusion.reduce("sum", fusion.call("mul", {saved[0], upstream}), std::nullopt);
  const std::vector<TensorId> gradients =
      attention::backward(fusion, problem, {saved[0], saved[1], saved[2], saved[3]}, upstream);
  constexpr double kStep = 1e-6;
  const double before = values(loss)[0];
  for (int operand = 0; operand < 3; ++operand) {
    const std::vector<double> gradient = values(gradients[operand]);
    HostTensor& input = fusion.inputs[operand];
    for (std::int64_t slot = 0; slot < input.count(); ++slot) {
      const double old = as_double(input.load(slot));
      input.store(slot, old + kStep);
      EXPECT_NEAR(gradient[slot], (values(loss)[0] - before) / kStep, 1e-5) << operand << " " << slot;
      input.store(slot, old);
    }
  }
}

}  // namespace
}  // namespace fusestep
