#pragma once

#include "engine/ir/bindings.h"
#include "engine/schedule/target.h"
#include "engine/segment/overrides.h"
#include "engine/trace/trace.h"

namespace fusestep {

/// Tries the rewrites that can lift a cut, segments each result, and keeps those that save a kernel. The
/// others leave no step and no guard, so a graph keeps the script's tensors unless that costs something.
///
/// Overrides have no say in the count, so that segments keep their numbers. But a rewrite is left out if it
/// would remove a tensor that a cut is forced or forbidden after.
Graph rewrite_for_fewer_kernels(Graph graph, const Target& target, const Overrides& overrides,
                                GuardedSizes& sizes, Trace& trace);

}  // namespace fusestep
