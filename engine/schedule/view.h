#pragma once

#include <optional>
#include <vector>

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"

/// The `view` scheduler takes groups that only give other strides to a tensor in memory. It launches nothing.
namespace fusestep {

/// Where the elements of a tensor lie in the memory of another.
struct Strided {
  std::vector<Scalar> strides;
  Scalar offset;  ///< In elements.
};

/// Whether the op moves no element, if its operand's strides allow.
bool can_be_view(const Op& op);

/// Where the result of such an op lies, given where its operand does. Rows of 8 that lie 10 apart can be
/// split into [2, 4] with strides [4, 1], but not merged with each other: that gives nothing.
std::optional<Strided> restride(const Graph& graph, TensorId tensor, const Strided& operand,
                                GuardedSizes& sizes);

/// For each dimension, whether these strides keep the promise of `Layout::contiguous` in the tensor's order.
std::vector<bool> contiguity_of(const Graph& graph, TensorId tensor, const std::vector<Scalar>& strides,
                                GuardedSizes& sizes);

}  // namespace fusestep
