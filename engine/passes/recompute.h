#pragma once

#include <optional>

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"
#include "engine/trace/trace.h"

/// Rewrites that compute a value again where it is needed, so that it need not be in memory. Each returns
/// nothing if it has no work.
namespace fusestep {

/// Turns a lookup in the result of pointwise ops into those ops on what is looked up in their operands.
/// Cross-entropy then picks one logit of each row, and never stores the log-softmax.
std::optional<Graph> look_up_before_computing(const Graph& graph, GuardedSizes& sizes, Trace& trace);

/// Gives each further reader of an iota one of its own. A causal mask compares one iota with itself along two
/// dimensions, which would tie them to each other.
std::optional<Graph> separate_iotas(const Graph& graph, GuardedSizes& sizes, Trace& trace);

}  // namespace fusestep
