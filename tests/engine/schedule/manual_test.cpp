#include "tests/engine/compiling.h"

namespace fusestep {
namespace {

std::string scheduled(const std::string& body, const std::string& type = "float32") {
  return fmt::format(R"(import torch
from nvfuser_direct import FusionDefinition, DataType, ParallelType
data = torch.rand(6, 40, dtype=torch.{})
with FusionDefinition() as fd:
    ops = fd.ops
    x = fd.from_pytorch(data){}
fd.manual_execute([data])
)",
                     type, body);
}

TEST(ManualSchedule, ComputeAtOneConsumerBringsTheOtherBranchesAlong) {
  EXPECT_TRUE(runs_right(scheduled(R"(
    e = ops.exp(x)
    total = ops.sum(e, dims=[1])
    y = ops.div(e, ops.broadcast(total, [False, True]))
    fd.add_output(y)
    total.split(0, 4)
    e.compute_at(total, 2)
    total.axis(0).parallelize(ParallelType.grid_x))")));
  EXPECT_TRUE(runs_right(scheduled(R"(
    e = ops.exp(x)
    left = ops.sin(e)
    fd.add_output(ops.neg(left))
    fd.add_output(ops.sum(ops.cos(e), dims=[1]))
    e.compute_at(left, 1)
    left.axis(0).parallelize(ParallelType.grid_x))")));
}

TEST(ManualSchedule, ReachesTheReductionAxisOfAHalfSumAndRoundsOnce) {
  const std::string text = scheduled(R"(
    y = ops.sum(x, dims=[1])
    fd.add_output(y)
    y.split(-1, 8)
    (found,) = filter(fd.sched.is_reduction, fd.sched.tensors())
    partial = found.rfactor([1])
    y.axis(1).parallelize(ParallelType.block_x)
    fd.sched.parallelize_like(y))",
                                     "bfloat16");
  EXPECT_THAT(compiled(text).segments.at(0).cuda.text, testing::HasSubstr("float partial["));
  EXPECT_TRUE(runs_right(text));
}

TEST(ManualSchedule, PropagationLeavesWholeWhatAReductionReads) {
  EXPECT_TRUE(runs_right(scheduled(R"(
    e = ops.exp(x)
    y = ops.slice(ops.div(e, ops.sum(e, [1], keepdim=True)), [0, 0], [6, 10])
    fd.add_output(y)
    y.split(0, 2)
    fd.sched.transform_like(y)
    fd.sched.inline_most())")));
}

TEST(ManualSchedule, ComputeAtStopsAtASliceOfATensorThatIsNeededWhole) {
  EXPECT_THAT(refusal_of(scheduled(R"(
    s = ops.sin(x)
    y = ops.slice(s, [0, 0], [6, 20])
    fd.add_output(y)
    fd.add_output(ops.sum(s))
    s.compute_at(y, 2))")),
              testing::HasSubstr("s cannot be computed inside loop 1 of y"));
}

TEST(ManualSchedule, RefusesToCropAnExpandedAxisThatNoSharedLoopWidens) {
  EXPECT_THAT(refusal_of(scheduled(R"(
    e = ops.broadcast_in_dim(ops.sin(x), [3, 6, 40], [1, 2])
    y = ops.slice(ops.reshape(e, [720]), [300], [700])
    fd.add_output(y)
    fd.sched.transform_like(y))")),
              testing::HasSubstr("leaves out elements"));
}

TEST(ManualSchedule, PropagationLeavesWholeWhatTwoSlicesRead) {
  EXPECT_TRUE(runs_right(scheduled(R"(
    s = ops.sin(x)
    y = ops.mul(ops.slice(s, [0, 0], [6, 20]), ops.slice(s, [0, 20], [6, 40]))
    fd.add_output(y)
    y.split(0, 4)
    fd.sched.transform_like(y)
    y.axis(0).parallelize(ParallelType.grid_x)
    fd.sched.parallelize_like(y)
    fd.sched.inline_most())")));
}

}  // namespace
}  // namespace fusestep
