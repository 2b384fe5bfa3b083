#include "engine/ir/row_ops.h"

#include <limits>

#include "engine/ir/composite.h"
#include "engine/support/containers.h"

namespace fusestep::row_ops {
namespace {

using namespace composite;

/// A sample in the type that it is computed in.
class Moments {
 public:
  Moments(GraphBuilder& builder, Sample sample) : builder_(builder), sample_(std::move(sample)) {
    TensorId& tensor = sample_.tensor;
    require_kind(builder, tensor, TypeKind::Floating, "a tensor whose variance is taken");
    tensor = as_type(builder, tensor, computed_type(type_of(builder, tensor)));
    if (rank(builder, tensor) == 0) sample_ = {unsqueeze(builder, tensor, {0})};
  }

  [[nodiscard]] Scalar count() const {
    if (!sample_.dims) return product(builder_.shape(sample_.tensor));
    Scalar total = 1;
    for (const int dim : *sample_.dims) total = total * builder_.size(sample_.tensor, dim);
    return total;
  }

  [[nodiscard]] TensorId squared_deviations() const { return fold("welford"); }
  [[nodiscard]] TensorId mean() const { return call(builder_, "div", {fold("sum"), count()}); }

  [[nodiscard]] TensorId variance(const Scalar& correction) const {
    if (correction.is_constant() && !(as_double(correction.value()) >= 0))
      throw builder_.refuse("the correction of a variance cannot be negative");
    const TensorId squares = squared_deviations();
    const Scalar freedom = compute(builder_, "maximum", {compute(builder_, "sub", {count(), correction}), 0});
    return call(builder_, "div", {squares, correction == 0 ? count() : freedom});
  }

 private:
  [[nodiscard]] TensorId fold(std::string_view name) const {
    return builder_.reduce(name, sample_.tensor, sample_.dims, sample_.keepdim);
  }

  GraphBuilder& builder_;
  Sample sample_;
};

/// A 0-d tensor counts as one row of one element.
int row_dimension(const GraphBuilder& builder, TensorId tensor, int dim) {
  return builder.dimension(dim, std::max(rank(builder, tensor), 1));
}

}  // namespace

TensorId var(GraphBuilder& builder, const Sample& sample, const Scalar& correction) {
  return Moments(builder, sample).variance(correction);
}

std::vector<TensorId> var_mean(GraphBuilder& builder, const Sample& sample, const Scalar& correction) {
  const Moments moments(builder, sample);
  return {moments.variance(correction), moments.mean()};
}

std::vector<TensorId> welford(GraphBuilder& builder, const Sample& sample) {
  const Moments moments(builder, sample);
  const TensorId mean = moments.mean();
  return {mean, moments.squared_deviations(),
          builder.full(builder.shape(mean), moments.count(), DataType::Int)};
}

TensorId scan(GraphBuilder& builder, std::string_view name, TensorId tensor, int dim) {
  dim = row_dimension(builder, tensor, dim);
  if (rank(builder, tensor) == 0) return call(builder, "set", {tensor});
  const std::string_view fold = name == "cumsum"    ? "add"
                                : name == "cumprod" ? "mul"
                                : name == "cummax"  ? "maximum"
                                                    : "minimum";
  const DataType type = type_of(builder, tensor);
  return builder.add({.kind = OpKind::Scan,
                      .operands = {tensor},
                      .dims = {dim},
                      .function = &elementwise(fold),
                      .operand_type = computed_type(type),
                      .label = std::string(name)},
                     type);
}

TensorId argsort(GraphBuilder& builder, TensorId tensor, int dim, bool descending) {
  dim = row_dimension(builder, tensor, dim);
  if (rank(builder, tensor) == 0) return builder.full({}, Scalar(0), DataType::Int);
  return builder.add({.kind = OpKind::Argsort,
                      .operands = {tensor},
                      .dims = {dim, descending ? 1 : 0},
                      .operand_type = computed_type(type_of(builder, tensor)),
                      .label = "argsort"},
                     DataType::Int);
}

std::vector<TensorId> topk(GraphBuilder& builder, TensorId tensor, const Scalar& k, int dim, bool largest) {
  dim = builder.dimension(dim, rank(builder, tensor));
  Op first{
      .kind = OpKind::Slice,
      .operands = {argsort(builder, tensor, dim, largest)},
      .label = "slice",
      .requirements = {{0, k, "topk is given the negative k {1}"},
                       {k, builder.size(tensor, dim), "topk is given k = {0} for a dimension of size {1}"}}};
  for (int each = 0; each < rank(builder, tensor); ++each)
    first.sizes.insert(first.sizes.end(), {0, each == dim ? k : std::numeric_limits<std::int64_t>::max()});
  const TensorId indices = builder.add(std::move(first), DataType::Int);
  return {look_up(builder, tensor, indices, dim, builder.shape(indices), "topk"), indices};
}

}  // namespace fusestep::row_ops
