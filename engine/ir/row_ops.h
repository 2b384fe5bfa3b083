#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/ir/builder.h"

/// The ops that look at whole rows: statistics, scans and sorts.
namespace fusestep::row_ops {

/// What a statistic is taken over. No `dims` means all of them.
struct Sample {
  TensorId tensor;
  std::optional<std::vector<int>> dims;
  bool keepdim = false;
};

/// The sum of squared deviations over max(0, n - `correction`). Narrow floats give Float.
TensorId var(GraphBuilder& builder, const Sample& sample, const Scalar& correction);

/// The variance and the mean.
std::vector<TensorId> var_mean(GraphBuilder& builder, const Sample& sample, const Scalar& correction);

/// The mean, the sum of squared deviations and the count.
std::vector<TensorId> welford(GraphBuilder& builder, const Sample& sample);

/// `name` is "cumsum", "cumprod", "cummax" or "cummin".
TensorId scan(GraphBuilder& builder, std::string_view name, TensorId tensor, int dim);

/// Always stable: ties go to the lower index. NaN is the largest value.
TensorId argsort(GraphBuilder& builder, TensorId tensor, int dim, bool descending);

/// The values and their indices, in the order of `argsort`.
std::vector<TensorId> topk(GraphBuilder& builder, TensorId tensor, const Scalar& k, int dim, bool largest);

}  // namespace fusestep::row_ops
