#pragma once

#include <vector>

#include "viz/domain_scene.h"

namespace fusestep::viz {

/// A transform of a replay's model that is not repeated on its target.
struct SkippedTransform {
  TransformId transform;
  std::vector<AxisId> partners;    ///< The target's axes that it would have taken.
  std::vector<TransformId> after;  ///< The skipped transforms that make its other inputs.
};

/// Lays out one card around its own origin. `states` are all that the tensor goes through, oldest first, and
/// `graph` has all of their axes. `area` is left for the scene to set; `first_slot` only gets its size.
DomainCard lay_out_card(const Graph& graph, const Bindings& bindings, TensorId tensor,
                        const std::vector<Tensor>& states, const std::vector<SkippedTransform>& skipped);

}  // namespace fusestep::viz
