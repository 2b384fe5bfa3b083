#pragma once

#include "engine/ir/graph.h"
#include "engine/ir/size_knowledge.h"

namespace fusestep {

/// Adds `tensor` to the graph with the root, logical and loop axes that follow from its op.
///
/// Across the operands of an elementwise op, whatever their order, an iteration axis beats an expanded one,
/// which beats a plain broadcast, and all sizes but a plain broadcast's must agree. Bad input is thrown at
/// the tensor's position.
TensorId add_inferred(Graph& graph, Tensor tensor, SizeKnowledge& sizes);

/// Adds `tensor` with these axes as its root, logical and loop domains.
TensorId add_with_axes(Graph& graph, Tensor tensor, const std::vector<IterDomain>& axes);

/// The same kind and sizes, with no history.
IterDomain fresh_copy(const IterDomain& axis);

}  // namespace fusestep
