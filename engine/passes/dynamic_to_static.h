#pragma once

#include <vector>

#include "engine/ir/graph.h"
#include "engine/trace/trace.h"

namespace fusestep {

/// Rewrites each op whose shape comes from a tensor, where that tensor's values are known without running a
/// kernel: constants, `shape_of`, inputs, and what copies and integer arithmetic make of them. Tensors keep
/// their ids.
///
/// One rewrite enables the next, as in `full(shape_of(full(shape_of(y))))`. An op only depends on earlier
/// ones, so one sweep in order leaves nothing that a second could change.
Graph dynamic_to_static(const Graph& script, Trace& trace);

/// The tensors whose elements still give sizes, so that a kernel must compute them first. Producers come
/// first.
std::vector<TensorId> computed_shapes(const Graph& graph);

}  // namespace fusestep
