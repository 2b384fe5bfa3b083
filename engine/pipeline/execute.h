#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/pipeline/run.h"

namespace fusestep {

/// A segment's kernel, ready to launch.
struct KernelCode {
  std::string ptx;
  std::string file;  ///< The user's file that it came from; empty for generated code.
};

/// Compiles a segment's CUDA, or what replaces it. An error in a replacement names that file; generated code
/// that does not compile is a fault.
KernelCode compile_kernel(const Compilation& compilation, int segment,
                          const std::map<int, ReplacedKernel>& replaced, int architecture, PtxCache& cache);

struct ExecutionHooks {
  std::function<void(int segment)> before_launch;

  /// Is shown each tensor that a kernel wrote, by its id in `Segmentation::graph`.
  std::function<void(int segment, TensorId tensor, const HostTensor& values)> after_launch;
  std::stop_token stop;
};

struct Executed {
  std::vector<HostTensor> outputs;  ///< One for each of the graph's.
  std::vector<KernelFinding> findings;
};

/// Launches the segments in order, each by its `LaunchPlan`. A tensor is on the device from its first use to
/// its last. Nothing is launched after a kernel with a finding, so the later outputs stay poisoned.
Executed execute(const Compilation& compilation, const std::vector<KernelCode>& kernels,
                 const std::vector<HostTensor>& inputs, Device& device, const ExecutionHooks& hooks);

}  // namespace fusestep
