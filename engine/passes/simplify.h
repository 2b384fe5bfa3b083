#pragma once

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"
#include "engine/trace/trace.h"

namespace fusestep {

/// Spares the automatic schedulers the degenerate cases. A dimension that turns out to be 1 becomes a
/// broadcast, a reduction over it a squeeze, a scan along it a copy, and a reduction over nothing its
/// identity. Nothing that is left reads an empty tensor unless it is empty itself.
Graph remove_trivial_axes(const Graph& concrete, GuardedSizes& sizes, Trace& trace);

/// Whether some dimension has size 0.
bool is_empty(const Graph& graph, TensorId tensor, GuardedSizes& sizes);

}  // namespace fusestep
