#pragma once

#include "engine/ir/bindings.h"
#include "engine/segment/segmentation.h"
#include "engine/trace/trace.h"

namespace fusestep {

/// Cuts a graph into groups that a scheduler accepts.
///
/// The whole graph is offered first, and most fusions end there. Otherwise each op starts as a group, and
/// groups merge along the edges that would carry the most bytes through memory, then where they read one
/// tensor, for as long as a scheduler accepts the union and no cycle forms. Every attempt is a step.
Segmentation segment(Graph graph, GuardedSizes& sizes, Trace& trace);

/// For a fusion that its script schedules: one segment that holds every tensor.
Segmentation keep_whole(Graph graph, Trace& trace);

}  // namespace fusestep
