// A large fusion's segments are compiled on several cores, and nothing in the result may show it.

#include <pthread.h>
#include <sched.h>

#include <thread>

#include "engine/support/process.h"
#include "tests/engine/compiling.h"

namespace fusestep {
namespace {

std::string forty_segments() {
  return fmt::format(R"(import torch
from nvfuser_direct import FusionDefinition, DataType
with FusionDefinition() as fd:
    x = {}
    for each in range(40):
        total = fd.ops.sum(fd.ops.sin(x), dims=[each % 2], keepdim=True)
        x = fd.ops.segment_set(fd.ops.sub(x, total))
    fd.add_output(x)
fd.execute([torch.randn(96, 200)])
)",
                     symbolic(2));
}

std::vector<std::string> all_about(const Compilation& compilation) {
  std::vector<std::string> lines = {compilation.error ? compilation.error->what() : ""};
  for (const Step& step : compilation.trace.steps()) {
    lines.push_back(fmt::format("{} {} {} {} {} {} {}", name_of(step.stage), step.reason, step.parent,
                                step.depth, step.segment, step.version, step.position.line));
    lines.push_back(fmt::format("{} {}", step.action, name_of(step.outcome)));
    for (const Subject& each : step.subjects) lines.push_back(each.name);
    for (const AxisId axis : step.axes) lines.push_back(std::to_string(axis.index));
  }
  for (const Guard& guard : compilation.guards) lines.push_back(to_string(guard.condition) + guard.purpose);
  for (const CompiledSegment& segment : compilation.segments) lines.push_back(segment.cuda.text);
  return lines;
}

class SeveralCores : public testing::Test {
 protected:
  void SetUp() override {
    if (usable_cores() == 1) GTEST_SKIP() << "there is only one";
  }

  [[nodiscard]] Compilation on_all(const Monitor& monitor = {}) const {
    return open_text(forty_segments(), "test.py", {}, DeviceChoice::Virtual, overrides, monitor).compilation;
  }

  [[nodiscard]] Compilation on_one() const {
    Compilation compilation;
    std::jthread([&] {
      cpu_set_t one{};
      CPU_SET(sched_getcpu(), &one);
      EXPECT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
      compilation = on_all();
    }).join();
    return compilation;
  }

  Overrides overrides;
};

TEST_F(SeveralCores, GiveTheSameStepsGuardsAndCuda) {
  const Compilation compilation = on_all();
  ASSERT_GE(compilation.segments.size(), 40);
  EXPECT_FALSE(compilation.error);
  EXPECT_GT(compilation.guards.size(), 3);
  EXPECT_EQ(all_about(compilation), all_about(on_one()));
}

TEST_F(SeveralCores, KeepAllUpToTheFirstSegmentThatFails) {
  for (const int failing : {38, 1}) {
    add_override(overrides, "--set", fmt::format("{}:threads_x=5000", failing));
    const Compilation compilation = on_all();
    EXPECT_TRUE(compilation.error);
    EXPECT_EQ(compilation.segments.size(), failing + 1);
    EXPECT_EQ(compilation.trace.steps().back().segment, failing);
    EXPECT_EQ(all_about(compilation), all_about(on_one()));
  }
}

TEST_F(SeveralCores, AreDoneWithoutIfTheSystemRefusesThreads) {
  pthread_attr_t usual;
  pthread_attr_t too_large;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&too_large);
  pthread_attr_setstacksize(&too_large, size_t{1} << 60);
  pthread_setattr_default_np(&too_large);
  EXPECT_THROW(std::jthread([] {}), std::system_error);
  const Compilation compilation = on_all();
  pthread_setattr_default_np(&usual);
  EXPECT_EQ(all_about(compilation), all_about(on_one()));
}

TEST_F(SeveralCores, AllStopWhenAskedTo) {
  std::stop_source source;
  const auto stop_in_lowering = [&](std::string_view activity, double) {
    if (activity == "lowering") source.request_stop();
  };
  EXPECT_THROW(std::ignore = on_all({source.get_token(), stop_in_lowering}), Cancelled);
}

}  // namespace
}  // namespace fusestep
