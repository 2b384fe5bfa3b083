#pragma once

#include <vector>

#include "engine/ir/builder.h"

/// Random tensors. An element depends on nothing but the stream and its own row-major position, so no
/// schedule, cut or recomputation changes it.
namespace fusestep::random_ops {

/// Which of Philox's sequences to draw from. Each part is an integer scalar or a 0-d tensor.
struct Stream {
  Operand seed;
  Operand offset;
};

/// One that no other op of the fusion draws from.
Stream fresh_stream(GraphBuilder& builder);

/// In [`low`, `high`), also after rounding to `type`.
TensorId uniform(GraphBuilder& builder, const Scalar& low, const Scalar& high,
                 const std::vector<Scalar>& shape, DataType type, const Stream& stream);

TensorId normal(GraphBuilder& builder, const Scalar& mean, const Scalar& deviation,
                const std::vector<Scalar>& shape, DataType type, const Stream& stream);

}  // namespace fusestep::random_ops
