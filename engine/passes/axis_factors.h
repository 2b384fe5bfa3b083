#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"

namespace fusestep {

/// How each dimension must be factored for some reshapes to become the identity.
struct AxisFactors {
  std::set<TensorId> reshapes;

  /// The tensors that take on factored shapes: those reshapes, and the ops that treat a dimension's factors
  /// as they treat the dimension.
  IdVector<TensorId, char> follows;

  /// For each logical axis of such a tensor, the factors from the outermost. Empty if it stays whole.
  IdVector<AxisId, std::vector<std::int64_t>> factors;
};

/// For the reshapes between computing ops that might cause a cut. Nothing if there are none, or if they
/// ask for factors that do not divide each other.
std::optional<AxisFactors> find_axis_factors(const Graph& graph, GuardedSizes& sizes);

}  // namespace fusestep
