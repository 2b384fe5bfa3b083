#include "tests/engine/compiling.h"

namespace fusestep {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string strided(const std::string& op, const std::string& input) {
  return fmt::format(R"(import torch
from nvfuser_direct import FusionDefinition, DataType, SchedulerType
data = {}
with FusionDefinition() as fd:
    x = fd.from_pytorch(data)
    y = fd.ops.{}
    fd.add_output(y)
fd.execute([data])
)",
                     input, op);
}

TEST(Pointwise, VectorizesAsFarAsRunsStridesAndOffsetAllow) {
  const std::pair<std::string, std::string> cases[] = {
      {"torch.randn(6, 10)", "x allows vectors of 4: 16 bytes is the widest access that is used"},
      {"torch.randn(7, 10)", "x allows vectors of 2: the length of its contiguous runs is 70"},
      {"torch.randn(204).as_strided((6, 32), (34, 1))",
       "x allows vectors of 2: the stride of dimension 0 is 34"},
      {"torch.randn(67).as_strided((8, 8), (8, 1), 3)", "x allows vectors of 1: its storage offset is 3"},
      {"torch.randn(8, 8).t()", "x allows vectors of 1: it is not contiguous along the innermost loop"},
      {"torch.randn(99).as_strided((3, 2, 6), (16, 6, 1))",
       "x allows vectors of 4: 16 bytes is the widest access that is used"},
  };
  for (const auto& [input, reason] : cases) {
    EXPECT_THAT(reasons_for(compiled(strided("neg(x)", input)), "vector width"), Contains(reason));
    EXPECT_TRUE(runs_right(strided("neg(x)", input))) << input;
  }
}

TEST(Pointwise, SplitsAWideTypeIntoSeveralAccesses) {
  const std::string text = strided("cast(x, DataType.Double)", "torch.randn(5, 64).half()");
  EXPECT_THAT(compiled(text).segments.at(0).cuda.text,
              testing::AllOf(HasSubstr("load_vector<8>(&x_load"), HasSubstr("store_vector<2>(&y[")));
  EXPECT_TRUE(runs_right(text));
}

TEST(Reduction, CrossesBlocksOnlyWhenTheKeptAxisCannotFillTheGpu) {
  const auto crosses = [](const std::string& op, const std::string& input) {
    return !reasons_for(compiled(strided(op, input)), "grid reduction").empty();
  };
  EXPECT_TRUE(crosses("sum(x, dims=[1])", "torch.randn(2, 70001)"));
  EXPECT_TRUE(crosses("sum(x, dims=[0])", "torch.randn(5003, 12)"));
  EXPECT_FALSE(crosses("sum(x, dims=[1])", "torch.randn(4096, 70001)"));
}

TEST(Reduction, CountsEachElementOnceWhateverTheSizes) {
  for (const std::string sizes : {"2, 70001", "5003, 12", "131, 3", "3, 5", "257, 257"}) {
    for (const int dim : {0, 1}) {
      EXPECT_TRUE(runs_right(
          strided(fmt::format("sum(x, dims=[{}])", dim), fmt::format("torch.randint(1, 9, ({}))", sizes))))
          << sizes << " " << dim;
    }
  }
}

TEST(Reduction, FollowsTheInputsMemoryOrder) {
  const Compilation compilation = compiled(strided("sum(x, dims=[0])", "torch.randn(64, 512).t()"));
  EXPECT_THAT(reasons_for(compilation, "vector width"), Contains(HasSubstr("x allows vectors of 4")));
}

TEST(InnerPersistent, RunsRowsFromAFewElementsToTheLimit) {
  for (const std::string sizes : {"70, 3", "9, 33", "3, 4100", "1, 32767"}) {
    const std::string text =
        strided("sub(x, fd.ops.max(x, dims=[1], keepdim=True))", fmt::format("torch.randn({})", sizes));
    EXPECT_THAT(schedulers_of(compiled(text)), ElementsAre("inner_persistent")) << sizes;
    EXPECT_TRUE(runs_right(text)) << sizes;
  }
}

TEST(Guards, HoldForTheInputsAndFailForOnesThatBreakAVector) {
  const Compilation compilation = compiled(strided("neg(x)", "torch.randn(8, 8)"));
  const auto failing = [&](std::int64_t rows, std::int64_t columns) {
    const Bindings other{.arguments = {{.sizes = {rows, columns}, .strides = {columns, 1}}}};
    std::vector<std::string> conditions;
    for (const Guard& guard : compilation.guards) {
      if (other.integer(guard.condition) == 0) conditions.push_back(to_string(guard.condition));
    }
    return conditions;
  };
  EXPECT_THAT(failing(8, 8), testing::IsEmpty());
  EXPECT_THAT(failing(100, 12), testing::IsEmpty());
  EXPECT_THAT(failing(7, 9), Contains(HasSubstr("% 4 == 0")));
}

TEST(ManualSchedule, CanCallAnAutomaticScheduler) {
  const auto scheduled_by = [](const std::string& name) {
    return replaced(strided("sum(x, dims=[1])", "torch.randn(8, 64)"), "add_output(y)",
                    fmt::format("add_output(y)\n    fd.sched.schedule(SchedulerType.{})", name));
  };
  EXPECT_THAT(reasons_for(compiled(scheduled_by("reduction")), "block reduction"), Not(testing::IsEmpty()));
  EXPECT_TRUE(runs_right(scheduled_by("reduction")));
  EXPECT_THAT(refusal_of(scheduled_by("pointwise")), HasSubstr("y is a reduction"));
}

}  // namespace
}  // namespace fusestep
