#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/pipeline/run.h"

namespace fusestep {

/// Holds a run to the reference: the fusion's outputs, and on the way every tensor that crosses a cut, so
/// that a mismatch can be traced to the first kernel that went wrong.
class Judge {
 public:
  /// Evaluates the reference.
  Judge(const Compilation& compilation, const std::vector<HostTensor>& inputs,
        const std::stop_token& stop = {});

  [[nodiscard]] const Expected& expected_output(int position) const;

  /// Is shown what segments write, in launch order. `tensor` is of `Segmentation::graph`.
  void observe(int segment, TensorId tensor, const HostTensor& values);

  /// Completes `result`, whose device and findings are set, with these outputs and the verdict on them.
  void conclude(std::vector<HostTensor> outputs, RunResult& result) const;

 private:
  const Compilation* compilation_;
  std::map<TensorId, Expected> expected_;
  std::optional<Divergence> divergence_;
  std::vector<KernelFinding> unwritten_;
};

}  // namespace fusestep
