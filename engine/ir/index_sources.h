#pragma once

#include <set>

#include "engine/ir/graph.h"

namespace fusestep {

/// Whether operand 1 holds indices into dimension `dims[0]` of operand 0.
inline bool uses_index(const Op& op) { return op.kind == OpKind::Gather || op.kind == OpKind::Scatter; }

/// Input tensors, by their position among the graph's inputs.
struct ValueSources {
  std::set<int> all;
  std::set<int> direct;  ///< Those whose elements arrive by moves and casts alone.
};

/// The inputs that decide how large a tensor's elements are. An index only chooses among elements, and a
/// sort's result is bounded by its size, so the search passes through neither.
ValueSources value_sources(const Graph& graph, TensorId tensor);

}  // namespace fusestep
