#pragma once

#include <gmock/gmock.h>

#include "engine/pipeline/run.h"
#include "tests/engine/pipeline/scripts.h"

namespace fusestep {

/// The definition of a contiguous Float input with sizes that are known at run time.
inline std::string symbolic(int rank) {
  return fmt::format("fd.define_tensor(shape=[-1] * {}, contiguity=True, dtype=DataType.Float)", rank);
}

inline Compilation compiled(const std::string& text) {
  Compilation compilation = open_text(text, "test.py").compilation;
  if (compilation.error) ADD_FAILURE() << describe(*compilation.error, "test.py", text);
  return compilation;
}

/// The message of the bad-input error that the script must give.
inline std::string refusal_of(const std::string& text) {
  const Compilation compilation = open_text(text, "test.py").compilation;
  if (!compilation.error) return "accepted";
  EXPECT_EQ(compilation.error->kind, ErrorKind::BadInput);
  EXPECT_TRUE(compilation.error->position.known());
  return compilation.error->what();
}

inline std::vector<std::string> schedulers_of(const Compilation& compilation) {
  std::vector<std::string> names;
  for (const Segment& segment : compilation.segmentation.value().segments) names.push_back(segment.scheduler);
  return names;
}

inline std::vector<std::string> reasons_for(const Compilation& compilation, std::string_view action) {
  std::vector<std::string> reasons;
  for (const Step& step : compilation.trace.steps()) {
    if (step.action == action) reasons.push_back(step.reason);
  }
  return reasons;
}

inline testing::AssertionResult runs_right(const std::string& text) {
  const RunResult result = run(open_text(text, "test.py"), {DeviceChoice::Virtual});
  if (result.ok) return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure() << result.verdict;
  if (result.first_divergence) failure << " First at " << result.first_divergence->name << ".";
  for (const KernelFinding& each : result.findings) failure << " " << each.finding.message;
  return failure;
}

}  // namespace fusestep
