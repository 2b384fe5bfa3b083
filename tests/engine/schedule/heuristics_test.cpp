#include <fmt/ranges.h>

#include "engine/schedule/scheduler.h"
#include "tests/engine/compiling.h"

// Which scheduler takes what, with which parameters, and that any legal parameters give right results.
namespace fusestep {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// `body` has one statement on each line, and finds the inputs as x, y and z.
std::string fusion(const std::string& inputs, const std::string& body) {
  return fmt::format(R"(import torch
from nvfuser_direct import FusionDefinition, DataType
inputs = [{}]
with FusionDefinition() as fd:
    x, y, z = ([fd.from_pytorch(each) for each in inputs] * 3)[:3]
    ops = fd.ops
    {}
fd.execute(inputs)
)",
                     inputs, replaced(body + "\n", "\n", "\n    "));
}

Document opened(const std::string& text, const std::vector<std::string>& flags = {}) {
  Overrides overrides;
  for (size_t each = 0; each < flags.size(); each += 2) add_override(overrides, flags[each], flags[each + 1]);
  return open_text(text, "test.py", {}, DeviceChoice::Virtual, overrides);
}

std::int64_t parameter(const std::string& text, const std::string& name,
                       const std::vector<std::string>& flags = {}) {
  const std::vector<Parameter> parameters = opened(text, flags).compilation.segments.at(0).parameters;
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  return found == parameters.end() ? -1 : found->value;
}

/// What the scheduler said when it was offered the whole fusion.
Objection objection_of(const std::string& text, std::string_view scheduler,
                       std::vector<std::string>* culprits = nullptr) {
  const Compilation compilation = compiled(text);
  for (const Step& step : compilation.trace.steps()) {
    if (!step.grouping || step.grouping->kind != GroupEvent::Kind::Whole) continue;
    const auto verdict = std::ranges::find(step.grouping->verdicts, scheduler, &Verdict::scheduler);
    if (verdict == step.grouping->verdicts.end() || !verdict->objection) break;
    for (const auto& [tensor, dims] : verdict->objection->culprits) {
      if (culprits != nullptr)
        culprits->push_back(fmt::format("{}{}", compilation.segmentation->graph[tensor].name, dims));
    }
    return *verdict->objection;
  }
  return {.text = "none"};
}

std::string bias_add(const std::string& sizes) {
  return fusion(fmt::format("torch.randn({0}), torch.randn(({0})[-1])", sizes), "fd.add_output(x + y)");
}

std::string transposed_add(int rows, int columns) {
  return fusion(fmt::format("torch.randn({0}, {1}), torch.randn({1}, {0}).t()", rows, columns),
                "fd.add_output(x + y)");
}

std::string centred(const std::string& sizes, int dim) {
  return fusion(fmt::format("torch.randint(1, 9, ({}), dtype=torch.int32)", sizes),
                fmt::format("fd.add_output(x - ops.max(x, dims=[{}], keepdim=True))", dim));
}

std::string norm_backward(const std::string& sizes, const std::string& more = "pass") {
  return fusion(
      fmt::format(
          "torch.randint(1, 9, ({0}), dtype=torch.int32), torch.randint(1, 9, ({0})[-1:], dtype=torch.int32)",
          sizes),
      "scaled = x * y\ncentred = scaled - ops.sum(scaled, dims=[1], keepdim=True)\n"
      "columns = ops.sum(x, dims=[0])\nfd.add_output(centred)\nfd.add_output(columns * y)\n" +
          more);
}

TEST(Pointwise, BreaksIntoTwoDimensionsWhereABroadcastSavesLoads) {
  EXPECT_EQ(parameter(bias_add("3, 5, 1024"), "break_point"), 2);
  EXPECT_EQ(parameter(bias_add("300, 7"), "break_point"), 0);
  EXPECT_EQ(parameter(fusion("torch.randn(15, 1024)", "fd.add_output(-x)"), "break_point"), 0);
  const std::string cuda = compiled(bias_add("15, 1024")).segments.at(0).cuda.text;
  EXPECT_THAT(cuda.substr(cuda.rfind("__global__")), Not(HasSubstr(" % ")));
  EXPECT_TRUE(runs_right(bias_add("3, 5, 1028")));
}

TEST(Pointwise, PutsTheRowsOnXWhenTheyPassTheLimitOfY) {
  const Compilation compilation = compiled(bias_add("2000000, 512"));
  EXPECT_GT(compilation.bindings.integer(compilation.segments.at(0).launch.grid[0]), 65535);
}

TEST(Transpose, StagesTheLighterGroupInSharedMemory) {
  const Compilation compilation = compiled(transposed_add(200, 131));
  EXPECT_THAT(schedulers_of(compilation), ElementsAre("transpose"));
  EXPECT_THAT(compilation.segments.at(0).cuda.text,
              AllOf(HasSubstr("y_load_tile["), Not(HasSubstr("x_load_tile"))));
  EXPECT_TRUE(runs_right(transposed_add(200, 131)));
}

TEST(Transpose, StagesAnOutputAndJoinsShortAxes) {
  const std::string text = fusion("torch.randn(3, 40, 14, 14).half(), torch.randn(3, 40, 14, 14).half()",
                                  "total = ops.cast(x + y, DataType.Half)\n"
                                  "fd.add_output(ops.stride_order(total, [3, 0, 2, 1]))");
  EXPECT_THAT(schedulers_of(compiled(text)), ElementsAre("transpose"));
  EXPECT_THAT(reasons_for(compiled(text), "vector width"), Contains(HasSubstr("x allows vectors of 4")));
  EXPECT_TRUE(runs_right(text));
}

TEST(Transpose, DeclinesWhereTilesGainNothingUnlessItIsAskedFor) {
  EXPECT_THAT(objection_of(transposed_add(9000, 3), "transpose").text, HasSubstr("only 3 adjacent elements"));
  EXPECT_EQ(objection_of(transposed_add(40, 40), "transpose").kind, Objection::Kind::NoGain);
  const Document forced = opened(transposed_add(40, 3), {"--scheduler", "0=transpose"});
  EXPECT_THAT(schedulers_of(forced.compilation), ElementsAre("transpose"));
  EXPECT_TRUE(run(forced, {DeviceChoice::Virtual}).ok);
}

TEST(OuterPersistent, KeepsAStripOfColumnsUntilItNoLongerFits) {
  for (const std::string sizes : {"3, 300", "1031, 20", "4096, 3"}) {
    EXPECT_THAT(schedulers_of(compiled(centred(sizes, 0))), ElementsAre("outer_persistent")) << sizes;
    EXPECT_TRUE(runs_right(centred(sizes, 0))) << sizes;
  }
  std::vector<std::string> culprits;
  const Objection objection = objection_of(centred("4097, 64", 0), "outer_persistent", &culprits);
  EXPECT_EQ(objection.kind, Objection::Kind::BufferTooLarge);
  EXPECT_THAT(objection.text, HasSubstr("needs 131104 bytes"));
  EXPECT_THAT(culprits, ElementsAre("x[0]"));
  EXPECT_THAT(schedulers_of(compiled(centred("4097, 64", 0))), ElementsAre("reduction", "pointwise"));
}

TEST(InnerOuterPersistent, ReducesRowsAndColumnsInOneKernel) {
  for (const std::string sizes : {"3, 5", "701, 36", "67, 1031"}) {
    EXPECT_THAT(schedulers_of(compiled(norm_backward(sizes))), ElementsAre("inner_outer_persistent"))
        << sizes;
    EXPECT_TRUE(runs_right(norm_backward(sizes))) << sizes;
  }
}

TEST(InnerOuterPersistent, RefusesAColumnSumThatTheRowsNeedAgain) {
  const std::string text = norm_backward("40, 64", "late = x - columns\nfd.add_output(late)");
  EXPECT_THAT(objection_of(text, "inner_outer_persistent").text,
              HasSubstr("needs the result of columns in every row"));
  EXPECT_TRUE(runs_right(text));
}

TEST(Objections, PointAtTheAxesOfReductionsThatDiffer) {
  std::vector<std::string> culprits;
  const std::string text = fusion(
      "torch.randn(4, 5, 6)", "a = ops.sum(x, [0])\nb = ops.sum(x, [1])\nfd.add_output(a)\nfd.add_output(b)");
  EXPECT_EQ(objection_of(text, "reduction", &culprits).kind, Objection::Kind::DifferentReductions);
  EXPECT_THAT(culprits, ElementsAre("a[]", "x[0]", "b[]", "x[1]"));
}

TEST(Targets, ShapeThePlan) {
  const std::string text = fusion("torch.randn(1 << 24)", "fd.add_output(ops.sum(x, [0]))");
  EXPECT_GT(parameter(text, "reduction_blocks", {"--target", "h100"}),
            parameter(text, "reduction_blocks", {"--target", "L4"}));
  EXPECT_EQ(target_named("rtx 4090").multiprocessors, 128);
  EXPECT_THROW(target_named("H101"), Error);
}

TEST(Parameters, AreStepsAndRefuseValuesOutOfRange) {
  EXPECT_THAT(reasons_for(compiled(bias_add("15, 1024")), "parameter"),
              Contains("vector_width = 4: the tensors allow up to 4"));
  const auto refusal = [](const std::string& setting) {
    return std::string(
        opened(bias_add("15, 1024"), {"--set", setting}).compilation.error.value_or(fault("none")).what());
  };
  EXPECT_THAT(refusal("0:vector_width=8"), HasSubstr("a power of two from 1 to 4"));
  EXPECT_THAT(refusal("0:batch=2"), HasSubstr("no parameter 'batch'"));
}

TEST(Parameters, GiveRightResultsWhenTheyDivideNothing) {
  const std::string sums = fusion("torch.randint(1, 9, (53, 212))", "fd.add_output(ops.sum(x, [0]))");
  const std::pair<std::string, std::vector<std::string>> cases[] = {
      {bias_add("11, 260"), {"break_point=1", "unroll=3", "threads_x=33", "threads_y=3", "vector_width=2"}},
      {transposed_add(200, 132), {"tile=16", "threads_y=1", "vector_width=1"}},
      {transposed_add(200, 132), {"tile=64", "threads_y=64"}},
      {sums, {"threads_x=7", "threads_y=3", "reduction_blocks=5", "unroll=3"}},
      {replaced(sums, "(x, [0])", "(x, [1])"),
       {"threads_x=7", "threads_y=3", "reduction_blocks=5", "unroll=3"}},
      {centred("11, 520", 1), {"batch=7", "threads_y=3"}},
      {centred("53, 44", 0), {"batch=7", "threads_x=3"}},
      {norm_backward("53, 212"), {"batch=3", "threads_y=3", "blocks=19"}},
  };
  for (const auto& [text, settings] : cases) {
    std::vector<std::string> flags;
    for (const std::string& setting : settings) flags.insert(flags.end(), {"--set", "0:" + setting});
    EXPECT_TRUE(run(opened(text, flags), {DeviceChoice::Virtual}).ok) << text << fmt::format("{}", settings);
  }
}

}  // namespace
}  // namespace fusestep
