#pragma once

#include <string>
#include <vector>

#include "engine/ir/graph.h"

namespace fusestep {

/// The tensors that one kernel computes. Ids are those of `Segmentation::graph`.
struct Segment {
  std::string scheduler;  ///< Such as "pointwise"; "manual" for a script's own schedule.
  std::vector<TensorId> members;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
};

/// Tensors that pass through global memory from one segment to another, and why they must.
struct Cut {
  int from = 0;
  int to = 0;
  std::vector<TensorId> tensors;
  std::string reason;
};

struct Segmentation {
  /// The concrete graph as it is run: its inputs and outputs are the script's, in the same order. An output
  /// that no segment computes is empty or is an input.
  Graph graph;
  std::vector<Segment> segments;  ///< In launch order.
  std::vector<Cut> cuts;
};

}  // namespace fusestep
