#pragma once

#include <utility>
#include <vector>

#include "engine/ir/graph.h"

namespace fusestep {

/// Axes of one tensor, each beside its partner in another.
using AxisPairs = std::vector<std::pair<AxisId, AxisId>>;

/// Pairs the logical axes of the tensor in operand `slot` of `consumer` (first) with the consumer's root axes
/// (second). The producer's reductions, squeezed axes, looked-up axes and new broadcasts have no partner.
///
/// The map belongs to a slot because one tensor can fill two. Replay, classes and indexing all use it.
AxisPairs root_map(const Graph& graph, TensorId consumer, int slot);

/// The slots of `consumer` that `producer` fills.
std::vector<int> slots_of(const Graph& graph, TensorId consumer, TensorId producer);

}  // namespace fusestep
