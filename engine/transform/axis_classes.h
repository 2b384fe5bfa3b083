#pragma once

#include "engine/ir/graph.h"

namespace fusestep {

/// For each axis of a graph, the lowest axis of its class.
using AxisClasses = IdVector<AxisId, AxisId>;

/// Axes of one extent: root-map partners, unless just one is a broadcast, and the outputs of equal transforms
/// on axes of one class.
AxisClasses exact_classes(const Graph& graph);

/// As exact, and a broadcast also joins whatever resolves it. This says nothing about extents.
AxisClasses broadcast_classes(const Graph& graph);

/// Loop axes that are one `for` or one parallel index, because a tensor is computed inside its consumers.
AxisClasses loop_classes(const Graph& graph);

}  // namespace fusestep
