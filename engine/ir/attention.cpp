#include "engine/ir/attention.h"

#include <fmt/format.h>

#include <limits>

#include "engine/ir/composite.h"
#include "engine/ir/matrix_ops.h"
#include "engine/ir/random_ops.h"
#include "engine/ir/shape_ops.h"
#include "engine/support/containers.h"

namespace fusestep::attention {
namespace {

using namespace composite;
using matrix_ops::matmul;
using matrix_ops::multiply_rows;
using matrix_ops::transposed;

bool may_be_set(const Scalar& option) { return !option.is_constant() || as_double(option.value()) != 0; }

/// The steps that the two passes share.
class Attention {
 public:
  Attention(GraphBuilder& builder, const Problem& problem)
      : builder_(builder), problem_(problem), rank_(rank(builder, problem.query)) {
    if (rank_ < 2) throw builder.refuse(fmt::format("a query must have rank 2 or more, not {}", rank_));
    require_rank(problem.key, rank_, "key");
    require_rank(problem.value, rank_, "value");
    const double dropout = problem.dropout.is_constant() ? as_double(problem.dropout.value()) : 0;
    if (!(dropout >= 0 && dropout <= 1))
      throw builder.refuse(fmt::format("dropout_p must be between 0 and 1, not {}", dropout));
  }

  void require_rank(TensorId tensor, int wanted, std::string_view role) const {
    if (rank(builder_, tensor) == wanted) return;
    throw builder_.refuse(fmt::format("with a query of rank {}, the {} must have rank {}, not {}", rank_,
                                      role, wanted, rank(builder_, tensor)));
  }

  [[nodiscard]] DataType type() const { return type_of(builder_, problem_.query); }

  [[nodiscard]] TensorId scaled(TensorId tensor) const {
    const Scalar depth = cast(builder_.size(problem_.query, -1), DataType::Double);
    return call(builder_, "mul", {tensor, problem_.scale.value_or(compute(builder_, "rsqrt", {depth}))});
  }

  /// [.., L, S], with minus infinity where a key is hidden.
  [[nodiscard]] TensorId scores() const {
    TensorId scores = scaled(multiply_rows(builder_, problem_.query, problem_.key, computed_type(type())));
    const auto hide_unless = [&](TensorId is_seen) {
      scores = call(builder_, "where", {is_seen, scores, real(-std::numeric_limits<double>::infinity())});
    };
    if (problem_.bias) scores = call(builder_, "add", {scores, *problem_.bias});
    if (problem_.mask) hide_unless(as_type(builder_, *problem_.mask, DataType::Bool));
    if (may_be_set(problem_.is_causal)) hide_unless(causal_mask());
    require_rank(scores, rank_, "bias and the mask");
    return scores;
  }

  /// Which of `weights` the dropout keeps, if there is one.
  [[nodiscard]] std::optional<TensorId> kept(TensorId weights, const random_ops::Stream& stream) const {
    if (!may_be_set(problem_.dropout)) return std::nullopt;
    const TensorId draws =
        random_ops::uniform(builder_, 0, 1, builder_.shape(weights), DataType::Float, stream);
    return call(builder_, "ge", {draws, problem_.dropout});
  }

  [[nodiscard]] TensorId dropped(TensorId tensor, std::optional<TensorId> is_kept) const {
    if (!is_kept) return tensor;
    const Scalar boost =
        compute(builder_, "reciprocal", {compute(builder_, "sub", {real(1), problem_.dropout})});
    return call(builder_, "where", {*is_kept, call(builder_, "mul", {tensor, boost}), real(0)});
  }

  [[nodiscard]] TensorId along_keys(TensorId per_query) const {
    return unsqueeze(builder_, per_query, {rank_ - 1});
  }

 private:
  [[nodiscard]] TensorId causal_mask() const {
    const TensorId queries = count_along(builder_, rank_ - 2, rank_, builder_.size(problem_.query, -2));
    const TensorId keys = count_along(builder_, rank_ - 1, rank_, builder_.size(problem_.key, -2));
    const TensorId is_earlier = call(builder_, "le", {keys, queries});
    if (problem_.is_causal.is_constant()) return is_earlier;
    return call(builder_, "logical_or", {is_earlier, compute(builder_, "logical_not", {problem_.is_causal})});
  }

  GraphBuilder& builder_;
  const Problem& problem_;
  int rank_;
};

/// Later versions of PyTorch keep the generator's state in a vector.
Operand first_word(GraphBuilder& builder, const Operand& state) {
  const auto* tensor = std::get_if<TensorId>(&state);
  if (tensor == nullptr || rank(builder, *tensor) != 1) return state;
  return builder.squeeze(shape_ops::slice(builder, *tensor, {0}, {1}), {0});
}

random_ops::Stream saved_stream(GraphBuilder& builder, const Problem& problem, const Saved& saved) {
  if (!may_be_set(problem.dropout)) return {};
  if (!saved.seed || !saved.offset)
    throw builder.refuse("with dropout, sdpfa_bwd needs the philox_seed and philox_offset of sdpfa_fwd");
  return {first_word(builder, *saved.seed), first_word(builder, *saved.offset)};
}

/// How many query heads share each head of `shared`, as far as the script's sizes tell.
std::int64_t sharing_heads(GraphBuilder& builder, TensorId query, TensorId shared) {
  if (rank(builder, query) < 3 || rank(builder, shared) != rank(builder, query)) return 1;
  const std::int64_t all = builder.size(query, -3).integer().value_or(0);
  const std::int64_t own = builder.size(shared, -3).integer().value_or(0);
  return own > 0 && all > own && all % own == 0 ? all / own : 1;
}

/// The shape of a key or a value with a dimension for the query heads that share each of its own.
std::vector<Scalar> grouped_shape(GraphBuilder& builder, TensorId shared, std::int64_t count) {
  std::vector<Scalar> shape = builder.shape(shared);
  shape.insert(shape.end() - 2, count);
  return shape;
}

Problem with_a_head_for_each_query(GraphBuilder& builder, Problem problem) {
  for (TensorId* shared : {&problem.key, &problem.value}) {
    const std::int64_t count = sharing_heads(builder, problem.query, *shared);
    if (count == 1) continue;
    std::vector<Scalar> shape = builder.shape(*shared);
    shape[shape.size() - 3] = builder.size(problem.query, -3);
    const TensorId repeated = builder.expand(unsqueeze(builder, *shared, {length(shape) - 2}),
                                             grouped_shape(builder, *shared, count));
    *shared = shape_ops::reshape(builder, repeated, shape);
  }
  return problem;
}

/// Adds up the gradients of the repeats of each head of `shared`.
TensorId gradient_of_shared(GraphBuilder& builder, TensorId query, TensorId shared, TensorId gradient) {
  const std::int64_t count = sharing_heads(builder, query, shared);
  if (count == 1) return gradient;
  return builder.reduce("sum", shape_ops::reshape(builder, gradient, grouped_shape(builder, shared, count)),
                        std::vector{-3});
}

}  // namespace

std::vector<TensorId> forward(GraphBuilder& builder, const Problem& given) {
  const Problem problem = with_a_head_for_each_query(builder, given);
  const Attention attention(builder, problem);
  const TensorId scores = attention.scores();
  const TensorId peak = builder.reduce("max", scores, std::vector{-1});
  const TensorId powers = call(builder, "exp", {call(builder, "sub", {scores, attention.along_keys(peak)})});
  const TensorId total = builder.reduce("sum", powers, std::vector{-1});
  const TensorId weights = call(builder, "div", {powers, attention.along_keys(total)});
  const random_ops::Stream stream = random_ops::fresh_stream(builder);
  const TensorId used = attention.dropped(weights, attention.kept(weights, stream));
  return {matmul(builder, as_type(builder, used, attention.type()), problem.value),
          call(builder, "add", {call(builder, "log", {total}), peak}),
          builder.full({}, stream.seed, DataType::Int), builder.full({}, stream.offset, DataType::Int)};
}

std::vector<TensorId> backward(GraphBuilder& builder, const Problem& given, const Saved& saved,
                               TensorId gradient) {
  const Problem problem = with_a_head_for_each_query(builder, given);
  const Attention attention(builder, problem);
  const int count = rank(builder, problem.query);
  attention.require_rank(gradient, count, "grad_output");
  attention.require_rank(saved.output, count, "output");
  attention.require_rank(saved.logsumexp, count - 1, "logsumexp");
  const DataType type = attention.type();

  const TensorId scores = attention.scores();
  const TensorId weights =
      call(builder, "exp", {call(builder, "sub", {scores, attention.along_keys(saved.logsumexp)})});
  const std::optional<TensorId> kept = attention.kept(weights, saved_stream(builder, problem, saved));
  const TensorId used = as_type(builder, attention.dropped(weights, kept), type);
  const TensorId of_weights =
      attention.dropped(multiply_rows(builder, gradient, problem.value, computed_type(type)), kept);
  // A softmax's gradient subtracts each row's sum of weight x gradient, which equals this shorter sum.
  const TensorId row_sums =
      builder.reduce("sum", call(builder, "mul", {gradient, saved.output}), std::vector{-1});
  const TensorId centred = call(builder, "sub", {of_weights, attention.along_keys(row_sums)});
  const TensorId of_scores =
      as_type(builder, attention.scaled(call(builder, "mul", {weights, centred})), type);
  return {matmul(builder, of_scores, problem.key),
          gradient_of_shared(builder, given.query, given.key,
                             matmul(builder, transposed(builder, of_scores), problem.query)),
          gradient_of_shared(builder, given.query, given.value,
                             matmul(builder, transposed(builder, used), gradient))};
}

}  // namespace fusestep::attention
