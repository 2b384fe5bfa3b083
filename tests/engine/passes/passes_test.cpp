#include "engine/ir/printer.h"
#include "tests/engine/compiling.h"

namespace fusestep {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string negated(const std::string& definition, const std::string& input) {
  return script(fmt::format("\n    x = {}\n    fd.add_output(fd.ops.neg(x))", definition), input);
}

TEST(CheckInputs, NamesTheInputTheDimensionAndBothValues) {
  EXPECT_EQ(refusal_of(negated("fd.define_tensor(shape=[4, 5], contiguity=True)", "torch.randn(4, 6)")),
            "input 0 (x) is declared with size 5 in dimension 1, but has size 6");
  EXPECT_EQ(refusal_of(negated(symbolic(2), "torch.randn(4, 6).t()")),
            "input 0 (x) is declared contiguous in dimension 1, which needs stride 1, but has stride 6");
  EXPECT_EQ(
      refusal_of(negated("fd.define_tensor(shape=[-1, -1], contiguity=[None, True])", "torch.randn(4, 6)")),
      "input 0 (x) is declared expanded in dimension 0, which needs stride 0, but has stride 6");
}

TEST(CheckInputs, RefusesAnotherCountRankKindOrType) {
  EXPECT_EQ(refusal_of(negated(symbolic(1), "torch.randn(4), 2.0")),
            "the fusion defines 1 input, but is given 2");
  EXPECT_THAT(refusal_of(negated(symbolic(1), "torch.randn(4, 6)")),
              HasSubstr("rank 1, but a tensor of rank 2"));
  EXPECT_THAT(refusal_of(negated(symbolic(1), "2.0")), HasSubstr("declared as a tensor, but a scalar"));
  EXPECT_THAT(refusal_of(negated(symbolic(1), "torch.randn(4).half()")), HasSubstr("dtype Float, but Half"));
}

TEST(CheckInputs, IgnoresStridesThatAreNeverUsed) {
  EXPECT_TRUE(runs_right(negated(symbolic(2), "torch.randn(6).as_strided((1, 6), (999, 1))")));
  EXPECT_TRUE(runs_right(negated(symbolic(2), "torch.randn(6).as_strided((0, 6), (5, 7))")));
}

std::string sum_of_two(const std::string& inputs) {
  return script(
      fmt::format("\n    x = {0}\n    y = {0}\n    z = fd.ops.add(y, x)\n    fd.add_output(z)", symbolic(2)),
      inputs);
}

TEST(Concretize, GivesSizesThatMeetOneSymbol) {
  const Graph graph = compiled(sum_of_two("torch.randn(4, 6), torch.randn(4, 6)")).concrete.value();
  EXPECT_EQ(loop_text(graph, TensorId{1}), "y[i2{x.size[0]}, i3{x.size[1]}]");
}

TEST(Concretize, DoesNotStretchASizeThatOnlyTurnsOutToBeOne) {
  EXPECT_THAT(refusal_of(sum_of_two("torch.randn(1, 6), torch.randn(4, 6)")),
              HasSubstr("cannot combine sizes 4 and 1 in dimension 0 of y and x"));
}

TEST(Concretize, SettlesWhetherAnExpandWidens) {
  const auto axis_for = [](int size) {
    const Graph graph = compiled(script(R"(
    x = fd.define_tensor(shape=[1], contiguity=True)
    n = fd.define_scalar(DataType.Int)
    y = fd.ops.expand(x, [n])
    fd.add_output(y))",
                                        fmt::format("torch.randn(1), {}", size)))
                            .concrete.value();
    return loop_text(graph, TensorId{1});
  };
  EXPECT_EQ(axis_for(5), "y[b1{1 ex n}]");
  EXPECT_EQ(axis_for(1), "y[b1{1}]");
  EXPECT_EQ(axis_for(-1), "y[b1{1}]");
}

TEST(Concretize, CopiesAnOutputThatIsWantedInTwoLayouts) {
  const RunResult result = run(open_text(script(fmt::format(R"(
    y = fd.ops.neg({})
    fd.add_output(y, stride_order=[0, 1])
    fd.add_output(y, stride_order=[1, 0]))",
                                                            symbolic(2)),
                                                "torch.randn(4, 6)"),
                                         "test.py"),
                               {DeviceChoice::Virtual});
  EXPECT_TRUE(result.ok);
  EXPECT_THAT(result.outputs[0].values.strides, ElementsAre(1, 4));
  EXPECT_THAT(result.outputs[1].values.strides, ElementsAre(6, 1));
}

TEST(Simplify, TurnsReductionsOfOneOrNoElementIntoOtherOps) {
  const auto summed = [](const std::string& input) {
    return script(fmt::format("\n    y = fd.ops.sum({}, dims=[0])\n    fd.add_output(y)", symbolic(2)),
                  input);
  };
  for (const auto& [input, scheduler] :
       {std::pair("torch.randn(1, 6)", "view"), {"torch.randn(0, 6)", "pointwise"}}) {
    EXPECT_THAT(schedulers_of(compiled(summed(input))), ElementsAre(scheduler)) << input;
    EXPECT_TRUE(runs_right(summed(input))) << input;
  }
  EXPECT_THAT(reasons_for(compiled(summed("torch.randn(0, 6)")), "simplify"),
              Contains(HasSubstr("identity of sum")));
  EXPECT_THAT(schedulers_of(compiled(summed("torch.randn(6, 0)"))), IsEmpty());
}

}  // namespace
}  // namespace fusestep
