#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/ir/builder.h"

/// The ops that change shapes, or take them from tensors. Most are spelled out here in a few kinds of op, so
/// that no later stage needs to know them.
namespace fusestep::shape_ops {

/// The sizes in a shape tensor: 1-d, of integers, and of a fixed length.
std::vector<Scalar> sizes_in(GraphBuilder& builder, TensorId shape);

/// A scalar as it is, or the value of a 0-d integer tensor.
Scalar size_in(GraphBuilder& builder, const Operand& size);

TensorId shape_of(GraphBuilder& builder, TensorId tensor);
TensorId reshape(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& shape);
TensorId slice(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& starts,
               const std::vector<Scalar>& ends, const std::vector<Scalar>& steps = {});

/// `widths` has (before, after) pairs from the last dimension backwards.
TensorId pad(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& widths, const Operand& fill);

/// With `are_padded`, each operand already has the result's shape, with zeros where the others go.
TensorId cat(GraphBuilder& builder, const std::vector<TensorId>& tensors, int dim, bool are_padded = false);

TensorId broadcast_to(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& shape);
TensorId expand_as(GraphBuilder& builder, TensorId tensor, TensorId other);
TensorId tile(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& repeats);
TensorId one_hot(GraphBuilder& builder, TensorId indices, const Operand& on, const Operand& off,
                 const Scalar& depth, int axis, DataType type);
TensorId unfold(GraphBuilder& builder, TensorId tensor, int dim, const Scalar& size, const Scalar& step);

/// Scales the last two dimensions of an NCHW tensor; `method` is "nearest" or "linear".
TensorId resize(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& size,
                std::string_view method);

}  // namespace fusestep::shape_ops
