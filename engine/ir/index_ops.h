#pragma once

#include <optional>
#include <vector>

#include "engine/ir/builder.h"

/// The ops that pick or place elements by index. An index in a tensor must lie within its dimension: a
/// negative one does not wrap.
namespace fusestep::index_ops {

/// The result has the shape of `index`, which is no larger than `table` off `dim`.
TensorId gather(GraphBuilder& builder, TensorId table, TensorId index, int dim);

/// As `gather`, but off `dim` the two stretch to meet each other.
TensorId take_along_axis(GraphBuilder& builder, TensorId table, TensorId index, int dim);

/// `index` is a list: all of its dimensions but one are broadcasts.
TensorId index_select(GraphBuilder& builder, TensorId table, TensorId index, int dim);

/// Drops `dim`. The index is a 0-d tensor or a scalar, and a negative scalar counts from the end.
TensorId select(GraphBuilder& builder, TensorId table, const Operand& index, int dim);

struct EmbeddingOptions {
  std::optional<Scalar> padding_index;  ///< Only checked: it matters to the gradient alone.
  std::optional<Scalar> max_norm;       ///< A longer row is scaled down to it. The weights stay as they are.
  std::optional<Scalar> norm_type;
};

/// The rows of `weight`, in a new last dimension.
TensorId embedding(GraphBuilder& builder, TensorId index, TensorId weight, const EmbeddingOptions& options);

/// `source` is a scalar or a tensor at least as large as `index`. Of colliding writes, the last one stays.
TensorId scatter(GraphBuilder& builder, TensorId tensor, TensorId index, const Operand& source, int dim);

/// Zeros below the `diagonal`-th diagonal of the last two dimensions.
TensorId triu(GraphBuilder& builder, TensorId tensor, const Scalar& diagonal);

}  // namespace fusestep::index_ops
