#include "engine/pipeline/execute.h"

#include <fmt/format.h>

#include <utility>

#include "engine/pipeline/device_memory.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

/// Blames the user's file for an error in a kernel, or fusestep if the kernel is its own.
Error blame(Error error, int segment, const std::string& file) {
  if (error.kind == ErrorKind::Fault) return error;
  if (!file.empty()) {
    error.file = file;
    return error;
  }
  const std::string place = error.position.known() ? fmt::format(", line {}", error.position.line) : "";
  return fault(fmt::format("the generated kernel of segment {}{}: {}", segment, place, error.what()),
               "this is a bug in fusestep; please report it with the script");
}

class Executor {
 public:
  Executor(const Compilation& compilation, const std::vector<HostTensor>& inputs, Device& device)
      : compilation_(&compilation),
        graph_(&compilation.segmentation->graph),
        inputs_(&inputs),
        device_(&device),
        memory_(device) {
    for (int index = 0; index < length(segments()); ++index) {
      for (const TensorId tensor : segments()[index].outputs) last_use_[tensor] = index;
      for (const TensorId tensor : segments()[index].inputs) last_use_[tensor] = index;
    }
  }

  std::vector<Finding> launch(int index, const KernelCode& code, const std::stop_token& stop) {
    const Segment& segment = segments()[index];
    for (const TensorId id : segment.inputs) {
      const HostTensor* input = script_input(id);
      if (input != nullptr && !memory_.holds(id)) memory_.upload(id, (*graph_)[id].name, *input);
    }
    for (const TensorId id : segment.outputs) {
      if (!memory_.holds(id))
        memory_.upload(id, (*graph_)[id].name, poisoned_tensor(*graph_, id, bindings()));
    }

    const LaunchPlan& plan = compilation_->segments[index].launch;
    Launch launch{code.ptx, plan.kernel_name, {}, plan.block, plan.dynamic_shared_bytes, {}, stop};
    for (size_t axis = 0; axis < plan.grid.size(); ++axis)
      launch.grid[axis] = bindings().integer(plan.grid[axis]);
    for (const KernelParameter& parameter : plan.parameters)
      launch.arguments.push_back(argument(parameter, segment));
    if (contains(launch.grid, 0)) return {};  // There is nothing to compute, and CUDA refuses an empty grid.
    try {
      return device_->launch(launch).findings;
    } catch (const Error& error) {
      throw blame(error, index, code.file);
    }
  }

  /// Hands the segment's outputs to `hooks`, and frees what no later segment reads.
  void collect(int index, const ExecutionHooks& hooks) {
    for (const TensorId id : segments()[index].outputs) {
      HostTensor values = memory_.download(id);
      if (hooks.after_launch) hooks.after_launch(index, id, values);
      if (is_output(*graph_, id)) results_[id] = std::move(values);
    }
    for (const auto& [id, last] : last_use_) {
      if (last == index) memory_.release(id);
    }
    for (const BufferId buffer : std::exchange(workspaces_, {})) device_->release(buffer);
  }

  [[nodiscard]] HostTensor output(TensorId id) const {
    if (const auto found = results_.find(id); found != results_.end()) return found->second;
    if (const HostTensor* input = script_input(id)) return *input;
    return poisoned_tensor(*graph_, id, bindings());
  }

 private:
  [[nodiscard]] const std::vector<Segment>& segments() const { return compilation_->segmentation->segments; }
  [[nodiscard]] const Bindings& bindings() const { return compilation_->bindings; }

  [[nodiscard]] const HostTensor* script_input(TensorId id) const {
    const Tensor& tensor = (*graph_)[id];
    return tensor.is_input() && tensor.op.argument >= 0 ? &inputs_->at(tensor.op.argument) : nullptr;
  }

  LaunchArgument argument(const KernelParameter& parameter, const Segment& segment) {
    switch (parameter.kind) {
      case KernelParameter::Kind::Input: return memory_.address(segment.inputs.at(parameter.index));
      case KernelParameter::Kind::Output: return memory_.address(segment.outputs.at(parameter.index));
      case KernelParameter::Kind::Value:
        return HostTensor::of(parameter.type, {}, {bindings().number(parameter.value)}).storage;
      case KernelParameter::Kind::Workspace:
      case KernelParameter::Kind::Counters: break;
    }
    const std::int64_t count = bindings().integer(parameter.value);
    const int bytes = size_in_bytes(parameter.type);
    const BufferId buffer = workspaces_.emplace_back(device_->allocate(parameter.name, count * bytes, bytes));
    if (parameter.kind == KernelParameter::Kind::Counters) {
      device_->write(buffer, HostTensor::zeros(parameter.type, {count}).storage);
    }
    return BufferAddress{buffer};
  }

  const Compilation* compilation_;
  const Graph* graph_;
  const std::vector<HostTensor>* inputs_;
  Device* device_;
  DeviceMemory memory_;
  std::map<TensorId, int> last_use_;
  std::vector<BufferId> workspaces_;
  std::map<TensorId, HostTensor> results_;
};

}  // namespace

KernelCode compile_kernel(const Compilation& compilation, int segment,
                          const std::map<int, ReplacedKernel>& replaced, int architecture, PtxCache& cache) {
  const auto found = replaced.find(segment);
  const bool own = found == replaced.end();
  const std::string file = own ? "" : found->second.path;
  const std::string& cuda = own ? compilation.segments.at(segment).cuda.text : found->second.text;
  try {
    return {cache.compile(cuda, {own ? fmt::format("segment{}.cu", segment) : file, architecture}), file};
  } catch (const Error& error) {
    throw blame(error, segment, file);
  }
}

Executed execute(const Compilation& compilation, const std::vector<KernelCode>& kernels,
                 const std::vector<HostTensor>& inputs, Device& device, const ExecutionHooks& hooks) {
  Executor executor(compilation, inputs, device);
  Executed executed;
  for (int index = 0; index < length(compilation.segments) && executed.findings.empty(); ++index) {
    if (hooks.stop.stop_requested()) throw fault("the run was stopped");
    if (hooks.before_launch) hooks.before_launch(index);
    for (Finding& finding : executor.launch(index, kernels.at(index), hooks.stop)) {
      executed.findings.push_back({index, std::move(finding)});
    }
    executor.collect(index, hooks);
  }
  for (const GraphOutput& output : compilation.segmentation->graph.outputs) {
    executed.outputs.push_back(executor.output(output.tensor));
  }
  return executed;
}

}  // namespace fusestep
