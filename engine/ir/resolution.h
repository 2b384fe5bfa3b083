#pragma once

#include <vector>

#include "engine/ir/graph.h"

namespace fusestep {

/// For each broadcast axis, the sizes that it is expanded to or stretched to on the way to the outputs, each
/// once. One that goes to 7 in one branch and to 3 in another has both.
IdVector<AxisId, std::vector<Scalar>> resolved_extents(const Graph& graph);

}  // namespace fusestep
