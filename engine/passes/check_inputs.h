#pragma once

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"
#include "engine/ir/size_knowledge.h"

namespace fusestep {

/// Holds the actual inputs to their definitions: count, rank, dtype, sizes, contiguity, and stride 0 where a
/// dimension is expanded. Throws bad input that names the input, the dimension and both values.
///
/// The stride of a dimension of size 1 is never used, nor is any stride of an empty tensor, so neither is
/// checked.
void check_inputs(const Graph& graph, const std::vector<Argument>& arguments, SourcePosition call);

/// Holds an in-place output to the shape of its input, no two elements of which may share memory.
void check_in_place(const Graph& graph, const GraphOutput& output, const Bindings& bindings,
                    SizeKnowledge& sizes);

}  // namespace fusestep
