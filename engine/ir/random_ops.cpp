#include "engine/ir/random_ops.h"

#include <fmt/format.h>

#include "engine/ir/composite.h"

namespace fusestep::random_ops {
namespace {

using namespace composite;

bool is(const Scalar& scalar, double value) {
  return scalar.is_constant() && as_double(scalar.value()) == value;
}

Operand as_word(GraphBuilder& builder, const Operand& part) {
  if (const auto* scalar = std::get_if<Scalar>(&part)) {
    if (is_floating(scalar->type())) throw builder.refuse("a random seed and its offset must be integers");
    return cast(*scalar, DataType::Int);
  }
  const TensorId tensor = std::get<TensorId>(part);
  require_kind(builder, tensor, TypeKind::Integer, "a random seed or offset");
  if (rank(builder, tensor) != 0) throw builder.refuse("a random seed and its offset must be scalars");
  return as_type(builder, tensor, DataType::Int);
}

/// `shift` + `scale` x a standard draw, in the type that `type` is computed in.
TensorId draw(GraphBuilder& builder, Op op, const Stream& stream, const Scalar& shift, const Scalar& scale,
              DataType type) {
  if (!is_floating(type))
    throw builder.refuse(fmt::format("random values must be floats, not {}", name_of(type)));
  op.kind = OpKind::Random;
  op.operands = {as_word(builder, stream.seed), as_word(builder, stream.offset)};
  TensorId values = builder.add(std::move(op), computed_type(type));
  if (!is(scale, 1)) values = call(builder, "mul", {values, scale});
  return is(shift, 0) ? values : call(builder, "add", {values, shift});
}

Requirement holds(const Scalar& condition, std::string_view complaint) {
  return {1, cast(condition, DataType::Int), complaint};
}

}  // namespace

Stream fresh_stream(GraphBuilder& builder) {
  // Far above the offsets that scripts give, in case one of them uses the run's seed.
  constexpr std::int64_t kFirstOffset = std::int64_t{1} << 40;
  return {Scalar(static_cast<std::int64_t>(builder.seed)), Scalar(kFirstOffset + builder.streams_drawn++)};
}

TensorId uniform(GraphBuilder& builder, const Scalar& low, const Scalar& high,
                 const std::vector<Scalar>& shape, DataType type, const Stream& stream) {
  const Op op{
      .dims = {0},
      .sizes = shape,
      .label = "uniform",
      .requirements = {holds(compute(builder, "le", {low, high}), "minval must not be above maxval")}};
  const Scalar width = compute(builder, "sub", {cast(high, DataType::Double), low});
  const TensorId values = as_type(builder, draw(builder, op, stream, low, width, type), type);
  if (is(low, 0) && is(high, 1) && !is_narrow_float(type)) return values;
  const TensorId is_rounded_up = call(builder, "ge", {values, cast(high, type)});
  return call(builder, "where", {is_rounded_up, cast(low, type), values});
}

TensorId normal(GraphBuilder& builder, const Scalar& mean, const Scalar& deviation,
                const std::vector<Scalar>& shape, DataType type, const Stream& stream) {
  const Op op{.dims = {1},
              .sizes = shape,
              .label = "normal",
              .requirements = {holds(compute(builder, "ge", {deviation, 0}), "std must not be negative")}};
  return as_type(builder, draw(builder, op, stream, mean, deviation, type), type);
}

}  // namespace fusestep::random_ops
