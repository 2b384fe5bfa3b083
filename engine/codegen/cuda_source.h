#pragma once

#include <string>
#include <vector>

#include "engine/ir/graph.h"

namespace fusestep {

/// One kernel as a file that includes nothing: the device helpers that it uses, then the kernel.
struct CudaSource {
  std::string text;
  int kernel_line = 1;  ///< Where the helpers end, counted from 1.

  /// For each line, from 0, the tensor of the script's graph that it computes; invalid for the other lines.
  std::vector<TensorId> origins;
};

}  // namespace fusestep
