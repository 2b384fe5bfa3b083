#pragma once

#include "engine/ir/bindings.h"
#include "engine/segment/overrides.h"
#include "engine/segment/segmentation.h"
#include "engine/trace/trace.h"

namespace fusestep {

/// Cuts a graph into groups that a scheduler accepts.
///
/// The whole graph is offered first, and most fusions end there. Otherwise each op starts as a group
/// (`nodes.h`), and groups merge in the order of `merge_order.h` for as long as a scheduler accepts the union
/// (`offers.h`) and no cycle forms (`groups.h`). Every attempt is a step. `sizes` reads `bindings`, which
/// gain the views.
Segmentation segment(Graph graph, const Target& target, const Overrides& overrides, Bindings& bindings,
                     GuardedSizes& sizes, Trace& trace);

/// For a fusion that its script schedules: one segment that holds every tensor.
Segmentation keep_whole(Graph graph, Trace& trace);

}  // namespace fusestep
