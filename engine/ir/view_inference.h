#pragma once

#include <vector>

#include "engine/ir/graph.h"
#include "engine/ir/size_knowledge.h"

/// Inference for the ops that have transforms between root and logical. Each sets both domains of `tensor`,
/// given its operand's axes.
namespace fusestep {

/// Drops the axes of size 1, groups old and new axes where their running products meet, merges each group and
/// splits it into the new sizes: [6, 35] -> [6, 5, 7] keeps the 6 and splits the 35. While a size is unknown,
/// so is the grouping, and the result's axes have no partners.
void infer_reshape(Graph& graph, Tensor& tensor, const std::vector<IterDomain>& operand,
                   SizeKnowledge& sizes);

/// A slice or a pad: one resize for each dimension that changes.
void infer_resize(Graph& graph, Tensor& tensor, const std::vector<IterDomain>& operand, SizeKnowledge& sizes);

/// Stands for a size of the tensor that is about to be added, which only concretisation can tell.
Scalar unsettled_size(const Graph& graph, int dim);

}  // namespace fusestep
