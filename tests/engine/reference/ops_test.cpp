#include "tests/engine/reference/fusion.h"

namespace fusestep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using testing::ThrowsMessage;
using enum DataType;

class Reference : public testing::Test {
 protected:
  /// The tensor has this shape and these values, and nothing else would pass.
  void expect_exactly(TensorId tensor, const Shape& sizes, const std::vector<double>& values) const {
    const Expected expected = fusion.expect(tensor);
    EXPECT_EQ(expected.value.sizes, sizes);
    EXPECT_EQ(doubles(expected.value), values);
    EXPECT_EQ(doubles(expected.low), values);
    EXPECT_EQ(doubles(expected.high), values);
  }

  Fusion fusion;
  TensorId matrix = fusion.input(Float, {2, 3}, {1, 2, 3, 4, 5, 6});
};

TEST_F(Reference, DimensionsOfSizeOneStretchInElementwiseOps) {
  const TensorId column = fusion.input(Int32, {2, 1}, {10, 20});
  expect_exactly(fusion.call("add", {column, matrix}), {2, 3}, {11, 12, 13, 24, 25, 26});
  expect_exactly(fusion.call("mul", {matrix, fusion.input(Float, {}, {2})}), {2, 3}, {2, 4, 6, 8, 10, 12});
}

TEST_F(Reference, IntegersKeepAllOfTheirBitsAndWrap) {
  fusion.inputs.push_back(HostTensor::of(Int, {1}, {(std::int64_t{1} << 62) + 1}));
  const TensorId large = fusion.input_tensor({{}}, Int);
  EXPECT_EQ(fusion.expect(fusion.call("add", {large, Scalar(2)})).low.at(0),
            Number{(std::int64_t{1} << 62) + 3});
  const TensorId most = fusion.input(Int32, {1}, {2147483647});
  expect_exactly(fusion.call("add", {most, most}), {1}, {-2});
  expect_exactly(fusion.call("logical_right_shift", {fusion.input(Int32, {1}, {-1}), Scalar(28)}), {1}, {15});
}

TEST_F(Reference, ACastDownAndUpIsARounding) {
  const TensorId narrow = fusion.to(fusion.floats({1.00390625, 1.01171875, 3.3}), BFloat16);
  expect_exactly(fusion.to(narrow, Float), {3}, {1, 1.015625, 3.296875});
}

TEST_F(Reference, ReducesAnyDimensions) {
  expect_exactly(fusion.reduce("sum", matrix, {{0}}), {3}, {5, 7, 9});
  expect_exactly(fusion.reduce("prod", matrix, {{1}}, true), {2, 1}, {6, 120});
  expect_exactly(fusion.reduce("min", matrix, {{1}}), {2}, {1, 4});
  expect_exactly(fusion.reduce("max", matrix, std::nullopt), {}, {6});
  expect_exactly(fusion.reduce("sum", fusion.call("gt", {matrix, real(2.5)}), std::nullopt), {}, {4});
}

TEST_F(Reference, AReductionOfNothingIsItsIdentity) {
  const TensorId empty = fusion.input(Float, {1, 0}, {});
  expect_exactly(fusion.reduce("sum", empty, {{1}}), {1}, {0});
  expect_exactly(fusion.reduce("prod", empty, {{1}}), {1}, {1});
  expect_exactly(fusion.reduce("max", empty, {{1}}), {1}, {-kInfinity});
  expect_exactly(fusion.reduce("min", fusion.to(empty, Int32), {{1}}), {1}, {2147483647});
  expect_exactly(fusion.reduce("max", fusion.to(empty, Bool), {{1}}), {1}, {0});
}

TEST_F(Reference, NanAndInfinityPassThroughReductions) {
  const TensorId rows = fusion.input(Float, {3, 2}, {kNan, 1, kInfinity, -kInfinity, 1, kInfinity});
  EXPECT_THAT(doubles(fusion.expect(fusion.reduce("sum", rows, {{1}})).low),
              ElementsAre(IsNan(), IsNan(), kInfinity));
  EXPECT_THAT(doubles(fusion.expect(fusion.reduce("min", rows, {{1}})).high),
              ElementsAre(IsNan(), -kInfinity, 1));
  EXPECT_THAT(doubles(fusion.expect(fusion.reduce("prod", rows, {{1}})).low),
              ElementsAre(IsNan(), -kInfinity, kInfinity));
}

TEST_F(Reference, ASumOverAnExpandedDimensionCountsEveryRepeat) {
  const TensorId expanded = fusion.broadcast_in_dim(fusion.floats({1, 2}), {2, 5}, {0});
  expect_exactly(fusion.reduce("sum", expanded, {{1}}), {2}, {5, 10});
}

TEST_F(Reference, AnExpandedDimensionIsNeverStored) {
  const TensorId huge = fusion.broadcast_in_dim(fusion.floats({1, 2}), {std::int64_t{1} << 40, 2}, {1});
  const Expected expected = fusion.expect(fusion.call("neg", {huge}));
  EXPECT_THAT(expected.value.strides, ElementsAre(0, 1));
  EXPECT_EQ(expected.value.at((std::int64_t{1} << 41) - 1), Number{-2.0});
}

TEST_F(Reference, PermutesSqueezesAndReshapes) {
  const TensorId transposed = fusion.segment_set(fusion.permute(matrix, {1, 0}));
  expect_exactly(fusion.squeeze(fusion.broadcast(transposed, {false, true, false}), {1}), {3, 2},
                 {1, 4, 2, 5, 3, 6});
  expect_exactly(fusion.raw({OpKind::Reshape, {transposed}, {}, {-1, 3}}, Float), {2, 3}, {1, 4, 2, 5, 3, 6});
}

TEST_F(Reference, SlicesWrapAndClamp) {
  expect_exactly(fusion.raw({OpKind::Slice, {matrix}, {}, {-1, 9, -9, -1}}, Float), {1, 2}, {4, 5});
  expect_exactly(fusion.raw({OpKind::Slice, {matrix}, {}, {0, 2, 2, 1}}, Float), {2, 0}, {});
}

TEST_F(Reference, PadsAndCrops) {
  expect_exactly(fusion.raw({OpKind::Pad, {matrix, real(9)}, {}, {1, -1, -1, 1}}, Float), {2, 3},
                 {9, 9, 9, 2, 3, 9});
  expect_exactly(fusion.raw({OpKind::Pad, {matrix, real(9)}, {}, {0, 0, -4, 2}}, Float), {2, 1}, {9, 9});
}

TEST_F(Reference, JoinsAlongADimension) {
  const std::vector<Operand> parts = {matrix, fusion.input(Float, {2, 0}, {}),
                                      fusion.input(Float, {2, 1}, {7, 8})};
  expect_exactly(fusion.raw({OpKind::Cat, parts, {1}}, Float), {2, 4}, {1, 2, 3, 7, 4, 5, 6, 8});
}

TEST_F(Reference, GathersAndRefusesAnIndexOutside) {
  const auto gather = [&](const std::vector<double>& indices) {
    return fusion.raw({OpKind::Gather, {matrix, fusion.input(Int, {2, 2}, indices)}, {1}}, Float);
  };
  expect_exactly(gather({2, 0, 1, 1}), {2, 2}, {3, 1, 5, 5});
  const TensorId outside = gather({0, 0, 0, 3});
  EXPECT_THAT([&] { std::ignore = fusion.expect(outside); },
              ThrowsMessage<Error>(HasSubstr("index 3 is outside")));
}

TEST_F(Reference, SortsAreStableAndPutNanLast) {
  const TensorId column = fusion.input(Float, {5, 1}, {2, kNan, -1, 2, kInfinity});
  expect_exactly(fusion.raw({OpKind::Argsort, {column}, {0, 0}}, Int), {5, 1}, {2, 0, 3, 4, 1});
  expect_exactly(fusion.raw({OpKind::Argsort, {column}, {0, 1}}, Int), {5, 1}, {1, 4, 0, 3, 2});
}

TEST_F(Reference, SizesComeFromScalarsAndFromOtherTensors) {
  fusion.inputs.push_back(HostTensor::of(Int, {}, {2}));
  const Scalar count = fusion.input_scalar(Int);
  expect_exactly(fusion.iota(count + fusion.size(matrix, 1), 4, -2, Int), {5}, {4, 2, 0, -2, -4});

  const TensorId shape = fusion.call("add", {fusion.input(Int, {2}, {5, 0}), Scalar(1)});
  const Scalar rows = Scalar::symbol({Symbol::Kind::TensorElement, shape.index, 1});
  const Scalar columns = Scalar::symbol({Symbol::Kind::TensorSize, shape.index, 0});
  expect_exactly(fusion.full({rows, columns}, real(0.5), Half), {1, 2}, {0.5, 0.5});
}

TEST_F(Reference, SizesThatDoNotFitAreRefusedAtTheirLineUnlessTheTensorIsDead) {
  const TensorId other = fusion.input(Float, {2, 2}, {1, 2, 3, 4});
  fusion.at({7, 5});
  const TensorId broken = fusion.call("add", {matrix, other});
  expect_exactly(fusion.call("neg", {other}), {2, 2}, {-1, -2, -3, -4});
  EXPECT_THAT([&] { std::ignore = fusion.expect(broken); },
              testing::Throws<Error>(testing::Field(&Error::position, SourcePosition{7, 5})));
}

}  // namespace
}  // namespace fusestep
