// The scheduler of docs/extending.md.

#include "engine/codegen/codegen.h"
#include "engine/ir/kernel_limits.h"
#include "engine/lower/lower.h"
#include "engine/schedule/reference_schedule.h"
#include "engine/segment/extract.h"
#include "tests/engine/compiling.h"

namespace fusestep {
namespace example_scheduler {
#include "example_scheduler.inc"
}

TEST(TheManualsScheduler, GivesEachThreadAVector) {
  const Compilation whole = compile(R"(import torch
from nvfuser_direct import FusionDefinition
x = torch.randn(64, 256)
with FusionDefinition() as fd:
    fd.add_output(fd.ops.exp(fd.from_pytorch(x)))
fd.execute([x])
)");
  const Segmentation& segmentation = whole.segmentation.value();
  Schedule schedule(extract(segmentation.graph, segmentation.segments.at(0)));
  GuardedSizes sizes(whole.bindings);
  Trace trace;
  const Scheduler mine = {"mine", find_scheduler("pointwise")->objection, example_scheduler::schedule};
  apply_scheduler({schedule, trace}, mine, sizes, Target());

  const Kernel kernel = lower(schedule, "mine", sizes, trace);
  EXPECT_EQ(kernel.launch.block[0], 128);
  EXPECT_EQ(sizes.shown(kernel.launch.grid[0]), 64 * 256 / 4 / 128);
  EXPECT_THAT(generate_cuda(kernel).text, testing::HasSubstr("load_vector<4>(&"));
}

}  // namespace fusestep
