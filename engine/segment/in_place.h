#pragma once

#include <optional>

#include "engine/ir/graph.h"
#include "engine/trace/verdict.h"

/// Outputs that are written over an input. The tensor that is stored takes the input's layout and its
/// `Op::argument`, and so has the same symbols for its strides and offset.
namespace fusestep {

/// The input whose memory the tensor is stored in; invalid for most.
TensorId overwritten_by(const Graph& graph, TensorId tensor);

/// Ends each such output with a copy that does the overwriting. In the kernel that computes the values the
/// copy is free; where that is not safe it is left over, as a last kernel.
void add_write_backs(Graph& graph);

/// For a script's own schedule, which has no place for a copy. Bad input if that is not safe.
void overwrite_directly(Graph& graph);

/// For one kernel's graph: why one thread might overwrite an element that another has yet to read. An
/// automatic schedule loads each element once; a script's may load it for each reader.
std::optional<Objection> in_place_hazard(const Graph& kernel, bool is_automatic);

}  // namespace fusestep
