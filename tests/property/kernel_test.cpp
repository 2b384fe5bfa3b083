// Random fusions, under random schedules and under none. Some run on the virtual GPU against the reference,
// and many more in the simulator against their own unscheduled kernel.

#include <gmock/gmock.h>

#include <map>

#include "engine/frontend/script_writer.h"
#include "engine/pipeline/run.h"
#include "tests/property/cases.h"
#include "tests/property/fusions.h"
#include "tests/property/schedules.h"
#include "tests/property/simulator.h"

namespace fusestep::property {
namespace {

/// How running a script ended.
struct Ending {
  std::string kind;  ///< Empty for a pass.
  std::string detail;
};

using Runner = Ending (*)(const Document&);

Ending on_virtual_gpu(const Document& document) {
  const RunResult result = run(document, {.device = DeviceChoice::Virtual});
  if (!result.findings.empty()) return {result.findings[0].finding.kind, result.findings[0].finding.message};
  return {result.ok ? "" : "mismatch", result.verdict};
}

Ending in_simulator(const Document& document) {
  const Compilation& compilation = document.compilation;
  Script fusion = *compilation.script;
  fusion.schedule.clear();
  const Simulation expected = simulate(Draft(fusion).kernel(), compilation.bindings);
  const Simulation got = simulate(*compilation.segments.at(0).kernel, compilation.bindings);
  if (!got.problem.empty()) return {"bad access", got.problem};
  return {got.outputs == expected.outputs ? "" : "mismatch", "an output is made of other elements"};
}

/// Runs scripts as a user would, from their text, and counts what their kernels held.
class Cases {
 public:
  explicit Cases(Runner runner) : runner_(runner) {}

  /// Empty if the script passes. Otherwise what went wrong, and the script with as few calls as show it.
  std::string complaint_about(const Script& script) {
    std::vector<ScheduleCall> calls = script.schedule;
    Ending ending = run_with(script, calls);
    if (ending.kind.empty()) return {};
    // Without one of its calls, a legal schedule may rightly be refused.
    for (int index = length(calls) - 1; index >= 0 && calls.size() > 1 && ending.kind != "refusal"; --index) {
      if (calls[index].returns_tensor()) continue;
      std::vector<ScheduleCall> fewer = calls;
      fewer.erase(fewer.begin() + index);
      if (Ending other = run_with(script, fewer); other.kind == ending.kind) {
        calls = std::move(fewer);
        ending = std::move(other);
      }
    }
    return fmt::format("# {}: {}\n{}", ending.kind, ending.detail, write_script(script, calls));
  }

  void expect_steps(std::initializer_list<const char*> actions) {
    for (const char* action : actions)
      EXPECT_GT(steps_[action], 0) << "no case had a step '" << action << "'";
  }

  int most_segments = 0;

 private:
  Ending run_with(const Script& script, const std::vector<ScheduleCall>& calls) {
    try {
      const Document document = open_text(write_script(script, calls), "case.py");
      if (document.compilation.error) throw Error(*document.compilation.error);
      for (const Step& step : document.compilation.trace.steps()) ++steps_[step.action];
      most_segments = std::max(most_segments, length(document.compilation.segments));
      return runner_(document);
    } catch (const Error& error) {
      return {error.kind == ErrorKind::BadInput ? "refusal" : "fault", error.what()};
    }
  }

  Runner runner_;
  std::map<std::string, int> steps_;
};

/// The parameter says whether the simulator runs the kernels.
class Schedules : public testing::TestWithParam<bool> {
 protected:
  bool check(int count, Family family, void (*schedule)(Draft&, Random&)) {
    return for_each_case(GetParam() ? 3 * count : count, [&](Random& random) {
      Draft draft(random_fusion(random, family));
      if (!draft.failure()) schedule(draft, random);
      attempted += draft.attempted;
      refused += draft.refused;
      std::string complaint = cases.complaint_about(draft.script());
      if (draft.failure() && complaint.empty()) complaint = draft.failure()->what();
      return complaint;
    });
  }

  Cases cases{GetParam() ? in_simulator : on_virtual_gpu};
  int attempted = 0;
  int refused = 0;
};

TEST_P(Schedules, OfAnyKindAreRefusedWithAWayOutOrRunRight) {
  if (!check(100, Family::Any, schedule_anyhow)) return;
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, attempted / 2);
  cases.expect_steps({"compute at", "rfactor", "drop", "barrier", "promote", "block reduction",
                      "grid reduction", "vector access"});
}

TEST_P(Schedules, OverViewsAreRefusedWithAWayOutOrRunRight) {
  if (!check(40, Family::Views, schedule_anyhow)) return;
  EXPECT_LT(refused, attempted / 2);
  cases.expect_steps({"reshape", "slice", "pad", "cat", "compute at", "barrier"});
}

TEST_P(Schedules, ThatBindNothingAreAlwaysAccepted) {
  if (check(30, Family::Any, schedule_serially)) cases.expect_steps({"inline", "promote", "predicate"});
}

TEST_P(Schedules, MayPassValuesBetweenAnyThreadsInSharedMemory) {
  if (check(30, Family::Any, schedule_through_shared_memory))
    cases.expect_steps({"barrier", "block reduction"});
}

TEST_P(Schedules, OfAChainsOutputSuitTheWholeChain) {
  if (check(30, Family::Chain, schedule_like_output)) cases.expect_steps({"promote", "compute at"});
}

TEST_P(Schedules, MaySpreadAReductionOverAnyThreadsAndBlocks) {
  if (check(30, Family::Reduction, schedule_reduction))
    cases.expect_steps({"rfactor", "block reduction", "grid reduction"});
}

INSTANTIATE_TEST_SUITE_P(, Schedules, testing::Bool(),
                         [](const auto& each) { return each.param ? "Simulator" : "VirtualGpu"; });

TEST(AutomaticSchedules, AlwaysRunRight) {
  Cases cases(on_virtual_gpu);
  const auto one_case = [&](Random& random) {
    return cases.complaint_about(
        random_fusion(random, random.pick({Family::Any, Family::Views, Family::Large})));
  };
  if (!for_each_case(60, one_case)) return;
  EXPECT_GT(cases.most_segments, 1);
  cases.expect_steps({"block reduction", "vector access"});
}

/// The simulator is a judge, so it is shown kernels that are known to be wrong.
TEST(Simulator, FindsAMissingBarrierAndAMissingPredicate) {
  const Compilation compilation = compile(R"(
import torch
from nvfuser_direct import FusionDefinition, MemoryType, ParallelType
with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[10], contiguity=[True])
    y = fd.ops.neg(x)
    z = fd.ops.max(y, dims=[0])
    fd.add_output(z)
    y.set_memory_type(MemoryType.shared)
    y.axis(0).parallelize(ParallelType.block_x)
    z.split(0, 4)
fd.manual_execute([torch.ones(10)]))");
  const Kernel& right = *compilation.segments.at(0).kernel;
  EXPECT_EQ(simulate(right, compilation.bindings).problem, "");

  Kernel racing = right;
  ASSERT_EQ(
      std::erase_if(racing.body, [](const Statement& each) { return each.kind == Statement::Kind::Barrier; }),
      1);
  EXPECT_EQ(simulate(racing, compilation.bindings).problem, "a race at y[0]");

  Kernel unguarded = right;
  const auto outer = std::ranges::find(unguarded.body, Statement::Kind::Loop, &Statement::kind);
  outer->body.at(0).body.at(0).conditions.clear();
  const Simulation overrun = simulate(unguarded, compilation.bindings);
  EXPECT_EQ(overrun.problem, "out of bounds at y[10]");
  EXPECT_NE(overrun.outputs, simulate(right, compilation.bindings).outputs);
}

}  // namespace
}  // namespace fusestep::property
