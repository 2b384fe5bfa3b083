#pragma once

#include <optional>
#include <vector>

#include "engine/ir/builder.h"

/// Scaled dot-product attention, as matrix products around a softmax. The query is [.., L, E], the key
/// [.., S, E] and the value [.., S, V]. Scores are computed in Float or wider, and the weights are rounded to
/// the query's type before they are multiplied. A key or a value may have fewer heads, in dimension -3,
/// if both counts are fixed sizes: neighbouring query heads then share one.
namespace fusestep::attention {

struct Problem {
  TensorId query;
  TensorId key;
  TensorId value;
  std::optional<TensorId> bias;  ///< Added to the scores.
  std::optional<TensorId> mask;  ///< True where a key is seen.
  Scalar dropout = 0;
  Scalar is_causal = 0;         ///< Query i sees keys 0 to i.
  std::optional<Scalar> scale;  ///< 1 / sqrt(E) by default.
};

/// The output, each row's logarithm of the sum of exponentials, and the seed and offset of the dropout.
std::vector<TensorId> forward(GraphBuilder& builder, const Problem& given);

/// What `forward` gave. With its seed and offset, the backward pass drops the same weights.
struct Saved {
  TensorId output;
  TensorId logsumexp;
  std::optional<Operand> seed;
  std::optional<Operand> offset;
};

/// The gradients of the query, the key and the value.
std::vector<TensorId> backward(GraphBuilder& builder, const Problem& given, const Saved& saved,
                               TensorId gradient);

}  // namespace fusestep::attention
