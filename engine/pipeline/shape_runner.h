#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <vector>

#include "engine/data/host_tensor.h"
#include "engine/pipeline/document.h"
#include "engine/pipeline/variants.h"

namespace fusestep {

/// The `ShapeSource` of one execution. It compiles what leads to a shape as a fusion of its own and runs it,
/// once. The reference stands in for the kernels only if it is the chosen device.
class ShapeRunner {
 public:
  struct Setting {
    Execution execution;
    std::vector<Argument> arguments;
    InputSource inputs;
    DeviceChoice device = DeviceChoice::Auto;
    std::shared_ptr<PtxCache> ptx = std::make_shared<PtxCache>();
    std::stop_token stop;
    Target target;
  };

  /// `compiled` keeps each shape's kernels for later executions.
  ShapeRunner(Setting setting, std::map<TensorId, Variants>& compiled)
      : setting_(std::move(setting)), compiled_(&compiled) {}

  ComputedShape operator()(const Graph& graph, TensorId tensor);

 private:
  [[nodiscard]] HostTensor run_reference(const Graph& part, TensorId tensor) const;
  [[nodiscard]] HostTensor run_kernels(const Compilation& part, Device& device) const;

  Setting setting_;
  std::map<TensorId, Variants>* compiled_;
  std::map<TensorId, ComputedShape> known_;
};

}  // namespace fusestep
