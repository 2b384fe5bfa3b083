#include <gmock/gmock.h>

#include <cmath>

#include "viz/heat_map.h"

namespace fusestep::viz {
namespace {

using testing::ElementsAre;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

TensorValues alone(HostTensor values) {
  return {.name = "t", .title = "GPU", .values = std::make_shared<const HostTensor>(std::move(values))};
}

/// Only the expected values themselves pass.
TensorValues compared(HostTensor values, const HostTensor& expected) {
  TensorValues tensor = alone(std::move(values));
  tensor.expected = std::make_shared<const Expected>(Expected{expected, expected, expected});
  return tensor;
}

HostTensor doubles(const std::vector<Number>& values) {
  return HostTensor::of(DataType::Double, {std::ssize(values)}, values);
}

TEST(Slice, AnyTwoDimensionsOfAStridedTensorMakeAPlane) {
  HostTensor values = HostTensor::zeros(DataType::Int, {2, 3, 4}, {1, 16, 4});
  for (std::int64_t position = 0; position < 24; ++position) values.store(values.slot_of(position), position);
  const TensorValues tensor = alone(values);
  const Plane plane(tensor, {2, 0, {0, 1, 0}});
  EXPECT_EQ(plane.rows(), 4);
  EXPECT_EQ(plane.columns(), 2);
  EXPECT_EQ(as_integer(plane.at({3, 1}).value), 19);
  EXPECT_EQ(plane.cell_of(19), (Cell{3, 1}));
  EXPECT_FALSE(plane.cell_of(23));
}

TEST(Slice, StartsOnTheLastDimensionsThatVaryAndSwapsThemOnAClash) {
  EXPECT_EQ(default_slice({}), Slice{});
  EXPECT_EQ(default_slice({5}), (Slice{0, -1, {0}}));
  Slice slice = default_slice({2, 3, 4, 1});
  EXPECT_EQ(slice, (Slice{1, 2, Shape(4)}));
  slice.set_rows(2);
  EXPECT_EQ(slice, (Slice{2, 1, Shape(4)}));
}

TEST(Survey, CountsWhatIsNotFiniteAndHoldsAWrongNanWorstOfAll) {
  const TensorSurvey survey = survey_tensor(compared(doubles({1.0, kNan, 9.0, kNan, kInfinity, -4.0}),
                                                     doubles({1.0, kNan, 2.0, 3.0, kInfinity, -4.0})));
  const LayerStatistics& values = survey.statistics.of(Layer::Values);
  EXPECT_EQ(values.nans, 2);
  EXPECT_EQ(values.infinities, 1);
  EXPECT_EQ(values.range.low, -4);
  EXPECT_EQ(values.range.high, 9);
  EXPECT_DOUBLE_EQ(values.mean, 2);
  EXPECT_THAT(survey.wrong.positions, ElementsAre(2, 3));
  EXPECT_EQ(survey.worst, 3);
  EXPECT_EQ(survey.wrong.after(3), 2);
  EXPECT_EQ(survey.wrong.before(2), 3);
  EXPECT_EQ(survey.statistics.of(Layer::Difference).nans, 1);
}

TEST(Survey, BinsWholeNumbersOneByOneAndTheWidestRangeWithoutOverflow) {
  const auto bins = [](HostTensor values) {
    return survey_tensor(alone(std::move(values))).statistics.of(Layer::Values).bins;
  };
  EXPECT_THAT(bins(HostTensor::of(DataType::Int, {3}, {5.0, 7.0, 7.0})), ElementsAre(1, 0, 2));
  EXPECT_THAT(bins(doubles({0.5, 0.5})), ElementsAre(2));
  EXPECT_THAT(bins(doubles({})), ElementsAre());
  EXPECT_EQ(bins(doubles({-1.7e308, 1.7e308, 1.7e308})).back(), 2);
}

TEST(Element, LargeIntegersDifferExactlyAndTextsFitTheirCells) {
  constexpr std::int64_t kLarge = std::int64_t{1} << 60;
  const TensorValues tensor =
      compared(HostTensor::of(DataType::Int, {}, {kLarge + 1}), HostTensor::of(DataType::Int, {}, {kLarge}));
  EXPECT_EQ(as_double(layer_tensor(tensor, Layer::Difference).at(0)), 1);
  EXPECT_THAT(element_text(tensor, 0, "; "), testing::StartsWith("t[] is wrong; GPU: 1152921504606846977"));
  EXPECT_EQ(fitted_text(-0.0000123456, DataType::Double, 8), "-1.2e-05");
}

TEST(HeatMap, OneNanOrWrongElementSurvivesAnyReductionWhereverItIs) {
  const HostTensor zeros = HostTensor::zeros(DataType::Float, {13, 11});
  for (std::int64_t position = 0; position < zeros.count(); ++position) {
    for (const double value : {kNan, 1e-30}) {
      HostTensor values = zeros;
      values.store(position, value);
      const TensorValues tensor = compared(values, zeros);
      const HeatMap map = reduce_plane({tensor, default_slice(zeros.sizes)}, {{}, {13, 11}}, {3, 4});
      const auto count = [&](Layer layer, Colour colour) {
        return std::ranges::count_if(map.patches.of(layer), [&](const HeatPatch& patch) {
          return patch_colour(patch, layer, {}) == colour;
        });
      };
      EXPECT_EQ(count(Layer::Values, std::isnan(value) ? kNanColour : kWrongColour), 1) << position;
      EXPECT_EQ(count(Layer::Difference, kWrongColour), 1) << position;
      EXPECT_EQ(count(Layer::Reference, kWrongColour), 0) << position;
    }
  }
}

}  // namespace
}  // namespace fusestep::viz
