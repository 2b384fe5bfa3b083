#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "engine/ir/builder.h"
#include "engine/ir/host_math.h"
#include "engine/ir/identity.h"
#include "engine/ir/printer.h"
#include "engine/ir/root_map.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

using enum DataType;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::int64_t kLowest = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Number whole(std::int64_t value) { return value; }
Scalar size_symbol(int dim) { return Scalar::symbol({Symbol::Kind::Size, 0, dim, "x"}); }

class Builder : public testing::Test {
 protected:
  TensorId vector(DataType type) { return builder.input_tensor({{4}}, type); }
  TensorId zero_d(DataType type) { return builder.input_tensor({}, type); }

  TensorId call(std::string_view name, std::vector<Operand> operands) {
    return std::get<TensorId>(builder.elementwise(elementwise(name), std::move(operands)));
  }

  DataType type_of(std::string_view name, std::vector<Operand> operands) {
    return builder.graph()[call(name, std::move(operands))].type;
  }

  /// Each axis's kind and size, as in `i3 b1 r4`.
  std::string axes(TensorId tensor) {
    const Graph& graph = builder.graph();
    std::string text;
    for (const AxisId axis : graph[tensor].logical)
      text += fmt::format(" {}{}", name_of(graph[axis].kind).front(), to_string(graph[axis].size()));
    return text.substr(1);
  }

  std::vector<std::string> strides(TensorId tensor) {
    builder.name(tensor, "x");
    std::vector<std::string> texts;
    for (const Scalar& stride : strides_of(builder.finish(), tensor)) texts.push_back(to_string(stride));
    return texts;
  }

  /// The root map as positions: in the producer's logical domain, and in the consumer's root.
  std::vector<std::pair<int, int>> paired(TensorId consumer) {
    const Graph& graph = builder.graph();
    const Tensor& producer = graph[producers(graph[consumer])[0]];
    std::vector<std::pair<int, int>> positions;
    for (const auto& [theirs, ours] : root_map(graph, consumer, 0))
      positions.emplace_back(index_of(producer.logical, theirs), index_of(graph[consumer].root, ours));
    return positions;
  }

  GraphBuilder builder;
};

TEST_F(Builder, PromotesToTheHigherKindAndThenTheWiderType) {
  EXPECT_EQ(type_of("add", {vector(Int), vector(Float)}), Float);
  EXPECT_EQ(type_of("add", {vector(Int32), vector(Int)}), Int);
  EXPECT_EQ(type_of("add", {vector(Bool), vector(Int32)}), Int32);
  EXPECT_EQ(type_of("where", {vector(Bool), vector(Half), vector(BFloat16)}), Float);
}

TEST_F(Builder, CountsAScalarOrAZeroDTensorOnlyIfItsKindIsHigher) {
  const Scalar half = Scalar::constant(0.5, Double);
  EXPECT_EQ(type_of("mul", {vector(Float), half}), Float);
  EXPECT_EQ(type_of("mul", {vector(Float), zero_d(Double)}), Float);
  EXPECT_EQ(type_of("add", {vector(Int32), Scalar(1)}), Int32);
  EXPECT_EQ(type_of("mul", {vector(Int), half}), Double);
}

TEST_F(Builder, GivesEachFunctionTheTypeOfItsRule) {
  EXPECT_EQ(type_of("add", {vector(Half), vector(Half)}), Float);
  EXPECT_EQ(type_of("where", {vector(Bool), vector(Half), vector(Half)}), Half);
  EXPECT_EQ(type_of("relu", {vector(BFloat16)}), BFloat16);
  EXPECT_EQ(type_of("exp", {vector(Int)}), Float);
  EXPECT_EQ(type_of("lt", {vector(Double), vector(Int)}), Bool);
  EXPECT_THAT([&] { call("bitwise_and", {vector(Float), vector(Int)}); },
              ThrowsMessage<Error>(HasSubstr("not Float")));
}

TEST_F(Builder, SumsIntegersAsIntAndNarrowFloatsInFloat) {
  const Graph& graph = builder.graph();
  EXPECT_EQ(graph[builder.reduce("sum", vector(Bool), {})].type, Int);
  EXPECT_EQ(graph[builder.reduce("max", vector(Int32), {})].type, Int32);
  const TensorId narrow = builder.reduce("sum", vector(Half), {});
  EXPECT_EQ(graph[narrow].type, Half);
  EXPECT_EQ(graph[narrow].op.operand_type, Float);
}

TEST_F(Builder, LetsAnIterationBeatAnExpandedAxisAndThatAPlainBroadcast) {
  const TensorId left = builder.input_tensor({{1}, {5, false, true}, {1}, {7}}, Float);
  const TensorId right = builder.input_tensor({{3, false, true}, {5}, {1}, {1}}, Float);
  EXPECT_EQ(axes(call("add", {left, right})), "b3 i5 b1 i7");
  EXPECT_EQ(axes(call("add", {right, left})), "b3 i5 b1 i7");
  EXPECT_EQ(axes(builder.reduce("sum", left, {{1}})), "b1 r5 b1 i7");
}

TEST_F(Builder, RefusesSizesThatDisagreeAtTheCall) {
  builder.at({12, 5});
  try {
    call("add", {vector(Float), builder.input_tensor({{6}}, Float)});
    FAIL();
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr("cannot combine sizes 4 and 6 in dimension 0"));
    EXPECT_EQ(error.position, (SourcePosition{12, 5}));
  }
}

TEST_F(Builder, LeavesReducedNewAndSqueezedAxesOutOfTheRootMap) {
  using Pair = std::pair<int, int>;
  const TensorId sum = builder.reduce("sum", builder.input_tensor({{2}, {3}, {5}}, Float), {{1}});
  const TensorId wide = builder.broadcast(sum, {true, false, false});
  EXPECT_THAT(paired(sum), ElementsAre(Pair(0, 0), Pair(1, 1), Pair(2, 2)));
  EXPECT_THAT(paired(wide), ElementsAre(Pair(0, 1), Pair(2, 2)));
  EXPECT_THAT(paired(builder.squeeze(wide, {0})), ElementsAre(Pair(1, 0), Pair(2, 1)));
  const TensorId turned = builder.permute(sum, {1, 0});
  EXPECT_THAT(paired(turned), ElementsAre(Pair(0, 0), Pair(2, 1)));
  EXPECT_EQ(axes(turned), "i5 i2");
}

TEST_F(Builder, SkipsABroadcastInContiguousStrides) {
  EXPECT_THAT(strides(builder.input_tensor({{7, true}, {5, false, true}, {33, true}}, Float)),
              ElementsAre("33", "0", "1"));
}

TEST_F(Builder, FollowsTheStrideOrderAndMakesASymbolOfAGap) {
  EXPECT_THAT(strides(builder.input_tensor({{-1, true}, {6, true}, {3, false}}, Float, {0, 2, 1})),
              ElementsAre("1", "x.stride[2] * 3", "x.stride[2]"));
}

TEST(Scalars, FoldConstantsAndIdentities) {
  const Scalar size = size_symbol(0);
  EXPECT_EQ(ceil_div(Scalar(7) * 3 + 1, 4).integer(), 6);
  EXPECT_EQ(size * 1 + 0, size);
  EXPECT_EQ((size * 0).integer(), 0);
  EXPECT_EQ((size - size_symbol(0)).integer(), 0);
  EXPECT_EQ(select(compare(2, "lt", 3), size, 9), size);
}

TEST(Scalars, CompareByStructureAndPrintOnlyNeededBrackets) {
  EXPECT_EQ(size_symbol(0) * 4, size_symbol(0) * 4);
  EXPECT_NE(size_symbol(0) * 4, size_symbol(1) * 4);
  EXPECT_EQ(to_string(ceil_div((size_symbol(0) + 1) * 3 - (size_symbol(1) - 2), 4)),
            "ceilDiv((x.size[0] + 1) * 3 - (x.size[1] - 2), 4)");
}

TEST(Scalars, RefuseASizeThatOverflows) {
  const Bindings bindings{.arguments = {{.sizes = {kHighest / 2}}}};
  EXPECT_EQ(bindings.integer(size_symbol(0) * 2), kHighest - 1);
  EXPECT_THAT([&] { return bindings.integer(size_symbol(0) * 3); },
              ThrowsMessage<Error>(HasSubstr("overflows")));
  EXPECT_THAT([] { return Scalar(kHighest) + 1; }, ThrowsMessage<Error>(HasSubstr("overflows")));
}

TEST(Guards, HoldForTheInputsThatWereAskedAbout) {
  const Bindings bindings{.arguments = {{.sizes = {24}}}};
  GuardedSizes sizes(bindings);
  EXPECT_TRUE(sizes.is_multiple(size_symbol(0), 8, "first"));
  EXPECT_FALSE(sizes.at_most(size_symbol(0), 16, "second"));
  EXPECT_TRUE(sizes.at_most(3, 16, "constants need none"));
  const auto holding = [&](std::int64_t size) {
    std::vector<std::int64_t> held;
    for (const Guard& guard : sizes.guards())
      held.push_back(Bindings{.arguments = {{.sizes = {size}}}}.integer(guard.condition));
    return held;
  };
  EXPECT_THAT(holding(24), ElementsAre(1, 1));
  EXPECT_THAT(holding(25), ElementsAre(0, 1));
  EXPECT_THAT(holding(16), ElementsAre(1, 0));
}

TEST(Conversion, RoundsToEvenSaturatesFloatsAndWrapsIntegers) {
  EXPECT_EQ(convert(2049.0, Half), Number(2048.0));
  EXPECT_EQ(convert(2051.0, Half), Number(2052.0));
  EXPECT_EQ(convert(65520.0, Half), Number(kInfinity));
  EXPECT_EQ(convert(257.0, BFloat16), Number(256.0));
  EXPECT_EQ(convert(259.0, BFloat16), Number(260.0));
  EXPECT_EQ(convert(-2.9, Int), whole(-2));
  EXPECT_EQ(convert(1e10, Int32), whole(2147483647));
  EXPECT_EQ(convert(std::nan(""), Int), whole(0));
  EXPECT_EQ(convert(whole(0x1'8000'0000), Int32), whole(-2147483648));
  EXPECT_EQ(convert(0.25, Bool), whole(1));
}

TEST(Reductions, StartFromTheirIdentity) {
  EXPECT_EQ(reduction_identity(elementwise("mul"), Int).value(), whole(1));
  EXPECT_EQ(reduction_identity(elementwise("maximum"), Float).value(), Number(-kInfinity));
  EXPECT_EQ(reduction_identity(elementwise("maximum"), Int).value(), whole(kLowest));
  EXPECT_EQ(reduction_identity(elementwise("minimum"), Int32).value(), whole(2147483647));
  EXPECT_EQ(reduction_identity(elementwise("minimum"), Bool).value(), whole(1));
}

TEST(HostMath, DefinesEveryIntegerDivision) {
  EXPECT_EQ(host::truncating_div(-7, 2), -3);
  EXPECT_EQ(host::truncating_div(7, 0), 0);
  EXPECT_EQ(host::truncating_div(kLowest, -1), kLowest);
  EXPECT_EQ(host::truncating_mod(kLowest, -1), 0);
  EXPECT_EQ(host::ceiling_div(7, 2), 4);
  EXPECT_EQ(host::ceiling_div(-7, 2), -3);
  EXPECT_EQ(host::with_sign_of_divisor(-1, 3), 2);
  EXPECT_EQ(host::integer_pow(3, 5), 243);
  EXPECT_EQ(host::integer_pow(-1, -3), -1);
  EXPECT_EQ(host::integer_pow(2, -1), 0);
}

TEST(HostMath, InvertsTheErrorFunctionsInTheMiddleAndInTheTail) {
  for (const double x : {-1.25, -0.3, 0.01, 0.9}) EXPECT_NEAR(host::erfinv(std::erf(x)), x, 1e-14);
  for (const double x : {-1.0, 0.2, 3.0, 25.0}) EXPECT_NEAR(host::erfcinv(std::erfc(x)), x, 1e-14);
  EXPECT_EQ(host::erfinv(-1), -kInfinity);
  EXPECT_TRUE(std::isnan(host::erfinv(1.5)));
}

}  // namespace
}  // namespace fusestep
