#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/codegen/cuda_source.h"
#include "engine/frontend/script.h"
#include "engine/ir/bindings.h"
#include "engine/lower/launch_plan.h"
#include "engine/segment/segmentation.h"
#include "engine/trace/trace.h"
#include "engine/transform/schedule.h"

namespace fusestep {

struct Kernel;

/// What became of one segment. The graph of its schedule has the segment's inputs and outputs, in order.
struct CompiledSegment {
  Schedule schedule;
  std::shared_ptr<const Kernel> kernel;  ///< Null if compilation failed before it; so are the rest empty.
  LaunchPlan launch;
  CudaSource cuda;
};

/// Every stage's result, as far as compilation got.
struct Compilation {
  std::optional<Script> script;
  Bindings bindings;
  std::optional<Graph> concrete;
  std::optional<Segmentation> segmentation;
  std::vector<CompiledSegment> segments;
  std::vector<Guard> guards;
  Trace trace;
  std::optional<Error> error;  ///< Also the trace's last step.
};

/// From a script to CUDA text, for these inputs. Never throws for the script's sake: a failure is a result.
Compilation compile(Script script, std::vector<Argument> arguments);

/// Reads the script first, and takes the inputs of its first `execute`.
Compilation compile(std::string_view text);

/// The lowered loop nest of a segment, as text.
std::string kernel_text(const CompiledSegment& segment);

}  // namespace fusestep
