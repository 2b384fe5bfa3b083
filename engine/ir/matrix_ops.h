#pragma once

#include <optional>

#include "engine/ir/builder.h"

/// Matrix products. Each is one reduction of two operands, which are first lined up as [.., M, 1, K] and
/// [.., 1, N, K]. Products and sums are in Float for the narrow floats.
namespace fusestep::matrix_ops {

/// [.., M, K] x [.., K, N]. Batch dimensions stretch, and a 1-d operand has no M or no N.
TensorId matmul(GraphBuilder& builder, TensorId left, TensorId right);

/// [.., K] x [N, K] transposed, plus `bias`, rounded once.
TensorId linear(GraphBuilder& builder, TensorId input, TensorId weight, std::optional<TensorId> bias);

/// [.., M, K] x [.., N, K] transposed, stored as `type`.
TensorId multiply_rows(GraphBuilder& builder, TensorId left, TensorId right, DataType type);

/// Swaps the last two dimensions.
TensorId transposed(GraphBuilder& builder, TensorId tensor);

}  // namespace fusestep::matrix_ops
