#pragma once

#include <map>

#include "engine/pipeline/run.h"

namespace fusestep {

/// A tensor that crosses a cut, as a segment left it in the device's memory.
struct CutValues {
  int segment = 0;
  std::optional<HostTensor> values;  ///< None if there was no room to keep them.
};

/// A run together with what passed between its kernels, for looking at afterwards.
struct ObservedRun {
  RunResult result;
  std::map<TensorId, CutValues> cuts;  ///< By ids of the script's graph. Outputs are in `result`.
  bool recorded = false;               ///< It was read from a saved run, which holds no cuts.
};

/// As `run`. Keeps the cuts, in launch order, that fit into `room` bytes.
ObservedRun observe_run(const Document& document, const RunOptions& options = {},
                        std::int64_t room = std::int64_t{1} << 30);

/// The script's tensor whose values a tensor of `Segmentation::graph` must have; invalid for one that a pass
/// made on the way.
TensorId counterpart(const Compilation& compilation, TensorId id);

}  // namespace fusestep
