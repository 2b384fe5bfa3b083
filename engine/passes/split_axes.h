#pragma once

#include <optional>

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"
#include "engine/trace/trace.h"

namespace fusestep {

/// Removes the reshapes that stand between reductions and pointwise ops, by splitting the axes
/// on both sides until the two shapes agree. A group norm goes from [N, C, HW] to [N, G, C/G x HW] and back;
/// here all of it is computed in [N, G, C/G, HW]. The reshapes that are left split inputs and merge outputs,
/// which takes no kernel.
///
/// A tensor that has changed its shape is named `T5_split`. Returns nothing if there is no such reshape, or
/// if the shapes have no common factors. The guards fix each size that is split or merged.
std::optional<Graph> split_axes_at_reshapes(const Graph& graph, GuardedSizes& sizes, Trace& trace);

}  // namespace fusestep
