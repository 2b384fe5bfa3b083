#include "engine/ir/printer.h"
#include "tests/engine/compiling.h"

namespace fusestep {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// `body` has a [6, 10] tensor `x` of whole numbers, an Int `n`, and a shape tensor `s`, and sets `y`.
std::string with_inputs(const std::string& body, int n = 3, const std::string& shape = "[4, 15]") {
  return script(
      fmt::format(R"(
    x = {}
    n = fd.define_scalar(DataType.Int)
    s = fd.define_tensor(shape=[2], contiguity=True, dtype=DataType.Int)
    ops = fd.ops
    {}
    fd.add_output(y))",
                  symbolic(2), body),
      fmt::format("torch.arange(60, dtype=torch.float32).view(6, 10), {}, torch.tensor({})", n, shape));
}

struct Values {
  std::vector<std::int64_t> sizes;
  std::vector<double> elements;
};

Values values_of(const std::string& text) {
  const RunResult result = run(open_text(text, "test.py"), {DeviceChoice::Virtual});
  EXPECT_TRUE(result.ok) << result.verdict;
  const HostTensor& output = result.outputs.at(0).values;
  Values values{output.sizes};
  for (std::int64_t index = 0; index < element_count(output.sizes); ++index)
    values.elements.push_back(as_double(output.at(index)));
  return values;
}

TEST(Reshape, IsSplitsAndMergesThatTheInputsDecide) {
  const std::string body = "y = ops.reshape(x, [n, -1, 5])";
  EXPECT_THAT(reasons_for(compiled(with_inputs(body, 6)), "settle reshape"),
              ElementsAre("y goes from sizes [6, 10] to [6, 2, 5] by split(i4, 5)"));
  EXPECT_THAT(reasons_for(compiled(with_inputs(body, 4)), "settle reshape"),
              ElementsAre(HasSubstr("to [4, 3, 5] by merge(i3, i4), split(")));
  for (const int n : {1, 4, 6, 12}) EXPECT_TRUE(runs_right(with_inputs(body, n))) << n;
}

TEST(Reshape, RefusesShapesThatDoNotFit) {
  EXPECT_THAT(refusal_of(with_inputs("y = ops.reshape(x, [n, -1])", 7)),
              HasSubstr("cannot reshape sizes [6, 10] to [7, -1]: 60 elements"));
  EXPECT_THAT(refusal_of(with_inputs("y = ops.reshape(x, [n, -1])", -1)), HasSubstr("a single -1"));
  EXPECT_THAT(refusal_of(with_inputs("y = ops.reshape(x, [n, -1])", 0)), HasSubstr("could be anything"));
}

TEST(Slice, WrapsClampsAndSteps) {
  EXPECT_THAT(values_of(with_inputs("y = ops.slice(x, [n, 7], [99, 9])", -2)).elements,
              ElementsAre(47, 48, 57, 58));
  EXPECT_THAT(values_of(with_inputs("y = ops.slice(x, [1, 0], [2, 10], [1, n])", 4)).elements,
              ElementsAre(10, 14, 18));
  EXPECT_THAT(values_of(with_inputs("y = ops.slice(x, [n, 0], [2, 10])", 5)).sizes, ElementsAre(0, 10));
}

TEST(Slice, DownToOneStretchesLikeABroadcast) {
  EXPECT_THAT(
      values_of(with_inputs("y = ops.slice(ops.sub(x, ops.slice(x, [0, 2], [6, n])), [4, 0], [5, 4])", 3))
          .elements,
      ElementsAre(-2, -1, 0, 1));
}

TEST(Pad, FillsAfterTheOperandIsComputedAndCropsWhereNegative) {
  EXPECT_THAT(values_of(with_inputs("y = ops.pad(ops.add(x, 100), [n, -8, -5, 0], -1)", 2)).elements,
              ElementsAre(-1, -1, 150, 151));
  EXPECT_THAT(values_of(with_inputs("y = ops.pad(ops.slice(x, [0, 0], [1, 0]), [1, n], 7)", 1)).elements,
              ElementsAre(7, 7));
  EXPECT_THAT(refusal_of(with_inputs("y = ops.pad(x, [n, 0])", -11)), HasSubstr("negative size -1"));
}

TEST(Cat, DropsEmptyOperandsAndIsOneKernel) {
  const std::string text = with_inputs(
      "y = ops.cat([ops.slice(x, [0, 8], [1, 10]), ops.slice(x, [0, 0], [1, 0]), ops.slice(x, [5, 0], [6, "
      "n])], -1)");
  EXPECT_THAT(values_of(text).elements, ElementsAre(8, 9, 50, 51, 52));
  EXPECT_THAT(schedulers_of(compiled(text)), ElementsAre("pointwise"));
  EXPECT_THAT(refusal_of(with_inputs("y = ops.cat([x, ops.slice(x, [0, 0], [n, 10])], 1)", 1)),
              HasSubstr("size 6 in dimension 0"));
}

TEST(Unfold, GivesSlidingWindowsAndABroadcastForAWindowOfOne) {
  EXPECT_THAT(values_of(with_inputs("y = ops.unfold(ops.slice(x, [1, 0], [2, 8]), 1, 2, n)")).elements,
              ElementsAre(10, 11, 13, 14, 16, 17));
  const Graph graph = compiled(with_inputs("y = ops.unfold(x, 1, 1, 1)")).script->graph;
  EXPECT_TRUE(graph[graph[graph.outputs[0].tensor].logical.back()].is_broadcast());
  EXPECT_THAT(refusal_of(with_inputs("y = ops.unfold(x, 1, 11, 2)")),
              HasSubstr("a window of 11 does not fit into a dimension of size 10"));
}

TEST(Topk, SortsWithTiesByIndexAndNanAsLargest) {
  const auto picked = [](const std::string& options) {
    return values_of(script(fmt::format("\n    fd.add_output(fd.ops.topk({}, {})[1])", symbolic(1), options),
                            "torch.tensor([2.0, float('nan'), 7.0, 2.0, -1.0])"))
        .elements;
  };
  EXPECT_THAT(picked("4"), ElementsAre(1, 2, 0, 3));
  EXPECT_THAT(picked("5, largest=False"), ElementsAre(4, 0, 3, 2, 1));
  EXPECT_THAT(refusal_of(with_inputs("y = ops.topk(x, n)[0]", 11)),
              HasSubstr("k = 11 for a dimension of size 10"));
}

TEST(ShapeTensor, SizesEachOpThatTakesOne) {
  EXPECT_THAT(values_of(with_inputs("y = ops.reshape(x, s)", 0, "[-1, 4]")).sizes, ElementsAre(15, 4));
  EXPECT_THAT(values_of(with_inputs("y = ops.tile(ops.slice(x, [0, 1], [1, 3]), s)", 0, "[1, 2]")).elements,
              ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(values_of(with_inputs("y = ops.full(s, n)", 9, "[1, 2]")).elements, ElementsAre(9, 9));
  EXPECT_THAT(values_of(with_inputs("y = ops.one_hot(s, 5, -5, n, 0, DataType.Int32)", 2, "[1, 7]")).elements,
              ElementsAre(-5, -5, 5, -5));
  EXPECT_THAT(values_of(with_inputs("y = ops.add(ops.shape_of(x), s)", 0, "[100, 200]")).elements,
              ElementsAre(106, 210));
  const std::string picture = "ops.reshape(ops.slice(x, [0, 0], [1, 2]), [1, 1, 1, 2])";
  EXPECT_THAT(values_of(with_inputs("y = ops.resize(" + picture + ", s, 'nearest')", 0, "[1, 4]")).elements,
              ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(values_of(with_inputs("y = ops.resize(" + picture + ", s, 'linear')", 0, "[1, 4]")).elements,
              ElementsAre(0, 0.25, 0.75, 1));
}

TEST(ShapeTensor, IsRefusedIfItCannotGiveAShape) {
  EXPECT_THAT(refusal_of(with_inputs("y = ops.zeros(s, DataType.Int)", 0, "[2, -3]")),
              HasSubstr("negative size -3"));
  EXPECT_THAT(refusal_of(with_inputs("y = ops.tile(x, s)", 0, "[2, -1]")), HasSubstr("negative count -1"));
  EXPECT_THAT(refusal_of(with_inputs("y = ops.full(ops.iota(n), 1.0)")),
              HasSubstr("length of this shape tensor is unknown"));
  EXPECT_THAT(refusal_of(with_inputs("y = ops.full(ops.cast(s, DataType.Float), 1.0)")),
              HasSubstr("must hold integers"));
  EXPECT_THAT(refusal_of(with_inputs("y = ops.full(s, x)")), HasSubstr("must be a scalar"));
}

TEST(DynamicToStatic, RepeatsUntilEveryKnownShapeIsStatic) {
  const Compilation compilation = compiled(script(R"(
    y = fd.define_tensor(shape=[4, 6], contiguity=True)
    sizes = fd.ops.shape_of(y)
    first = fd.ops.full(sizes, 1.5)
    doubled = fd.ops.mul(fd.ops.shape_of(first), 2)
    second = fd.ops.full(doubled, 2)
    fd.add_output(second))",
                                                  "torch.randn(4, 6)"));
  EXPECT_THAT(reasons_for(compilation, "make static"),
              ElementsAre(HasSubstr("full(1.5, [sizes[0], sizes[1]]) becomes the static full(1.5, [4, 6])"),
                          HasSubstr("the static full(2, [8, 12])")));
  EXPECT_THAT(compilation.guards, IsEmpty());
  EXPECT_THAT(compilation.segmentation->segments.at(0).inputs, IsEmpty());
}

TEST(Broadcast, KnowsEachExtentThatItResolvesTo) {
  const std::string text =
      with_inputs("b = ops.sum(x, [1], True); fd.add_output(ops.add(b, x)); y = ops.expand(b, [-1, n])");
  EXPECT_THAT(reasons_for(compiled(text), "resolve broadcast"),
              Contains(HasSubstr("stretched to 3 and to 10")));
  EXPECT_TRUE(runs_right(text));
}

TEST(Replay, PassesThroughAReshapeAndASliceInAManualSchedule) {
  EXPECT_TRUE(runs_right(replaced(
      with_inputs(
          "e = ops.exp(ops.mul(x, 0.1)); y = ops.neg(ops.reshape(ops.slice(e, [1, 2], [5, 8]), [3, 8]))"),
      "add_output(y)", "add_output(y)\n    y.merge(0, 1)\n    y.split(0, 5)\n    e.compute_at(y, 2)")));
}

}  // namespace
}  // namespace fusestep
