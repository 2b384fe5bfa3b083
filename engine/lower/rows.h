#pragma once

#include <vector>

#include "engine/ir/graph.h"

/// A scan, a sort or a scatter takes a whole row at once, so the loops over that row are never written out.
/// The threads that they are bound to become the team that works on it.
namespace fusestep {

/// The axis that the tensor's op works along, and all axes that are made from it.
std::vector<AxisId> axes_of_row(const Graph& graph, TensorId tensor);

/// Throws bad input unless each row op goes from global memory to global memory, with a row in one block.
void validate_rows(const Graph& graph);

}  // namespace fusestep
