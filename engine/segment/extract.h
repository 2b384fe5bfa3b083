#pragma once

#include <map>

#include "engine/segment/segmentation.h"

namespace fusestep {

/// A segment of these members, with its inputs and outputs. `flow` says who reads what.
Segment segment_of(const Graph& graph, const Dataflow& flow, std::vector<TensorId> members);

struct Extraction {
  Graph graph;
  std::map<TensorId, TensorId> tensors;  ///< From the whole graph's ids to this one's.
};

/// The segment as a graph of its own. A tensor that crosses a cut becomes a plain input, with no root and no
/// reduction axes, and exactly the layout that its writer gives it. Scalars need no carrying: the host
/// evaluates them all.
Extraction extract(const Graph& graph, const Segment& segment);

}  // namespace fusestep
