#include "engine/ir/view_inference.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "engine/ir/extents.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

using Sizes = std::vector<Scalar>;

class ReshapeInference {
 public:
  ReshapeInference(Graph& graph, Tensor& tensor, const std::vector<IterDomain>& operand, SizeKnowledge& sizes)
      : graph_(graph), tensor_(tensor), operand_(operand), sizes_(sizes), shape_(tensor.op.sizes) {
    for (const IterDomain& axis : operand) old_shape_.push_back(axis.size());
    tensor.root.clear();
    tensor.logical.assign(shape_.size(), {});
    tensor.op.dims.clear();
  }

  void run() {
    const auto is_known = [&](const Scalar& size) { return sizes_.peek(size).has_value(); };
    if (!std::ranges::all_of(old_shape_, is_known) || !std::ranges::all_of(shape_, is_known))
      return leave_ungrouped();
    infer_missing_size();
    if (sizes_.is(product(old_shape_), 0)) return leave_ungrouped();
    std::vector<int> old_dims;
    std::vector<int> new_dims;
    for (int dim = 0; dim < length(old_shape_); ++dim)
      (sizes_.is(old_shape_[dim], 1) ? tensor_.op.dims : old_dims).push_back(dim);
    for (int dim = 0; dim < length(shape_); ++dim) {
      if (!sizes_.is(shape_[dim], 1)) new_dims.push_back(dim);
    }
    for (std::span<const int> olds = old_dims, news = new_dims; !olds.empty();) {
      size_t old_count = 1;
      size_t new_count = 1;
      for (std::int64_t gap = 0;
           (gap = count(old_shape_, olds.first(old_count)) - count(shape_, news.first(new_count))) != 0;)
        ++(gap < 0 ? old_count : new_count);
      add_group(olds.first(old_count), news.first(new_count));
      olds = olds.subspan(old_count);
      news = news.subspan(new_count);
    }
    for (AxisId& axis : tensor_.logical) {
      if (!axis.valid()) axis = add_root({.kind = AxisKind::Broadcast});
    }
  }

 private:
  AxisId add_root(const IterDomain& axis) { return tensor_.root.emplace_back(graph_.axes.add(axis)); }

  static Scalar product_of(const Sizes& shape, std::span<const int> dims) {
    Scalar result = 1;
    for (const int dim : dims) result = result * shape[dim];
    return result;
  }

  [[nodiscard]] std::int64_t count(const Sizes& shape, std::span<const int> dims) const {
    return *sizes_.peek(product_of(shape, dims));
  }

  [[nodiscard]] std::string complaint(std::string_view why) const {
    const auto values = [&](const Sizes& shape) {
      std::vector<std::int64_t> numbers;
      for (const Scalar& size : shape) numbers.push_back(*sizes_.peek(size));
      return numbers;
    };
    return fmt::format("cannot reshape sizes {} to {}: {}", values(old_shape_), values(tensor_.op.sizes),
                       why);
  }

  void infer_missing_size() {
    int missing = -1;
    for (int dim = 0; dim < length(shape_); ++dim) {
      if (!sizes_.is_negative(shape_[dim])) continue;
      if (missing >= 0 || !sizes_.is(shape_[dim], -1))
        throw bad_input(complaint("no size may be negative, but for a single -1"));
      shape_[missing = dim] = 1;
    }
    if (missing >= 0) {
      if (sizes_.is(product(shape_), 0))
        throw bad_input(complaint("beside a size of 0, the -1 could be anything"));
      shape_[missing] = product(old_shape_) / product(shape_);
    }
    if (sizes_.is(product(old_shape_) - product(shape_), 0)) return;
    throw bad_input(complaint(
        fmt::format("{} elements do not fill that shape exactly", *sizes_.peek(product(old_shape_)))));
  }

  void leave_ungrouped() {
    tensor_.op.dims.resize(old_shape_.size());
    std::iota(tensor_.op.dims.begin(), tensor_.op.dims.end(), 0);
    for (int dim = 0; dim < length(shape_); ++dim) {
      const bool is_settled = sizes_.is_complete() || shape_[dim].integer().value_or(-1) >= 0;
      tensor_.logical[dim] =
          add_root(sizes_.is(shape_[dim], 1)
                       ? IterDomain{.kind = AxisKind::Broadcast}
                       : IterDomain{.extent = is_settled ? shape_[dim] : unsettled_size(graph_, dim)});
    }
  }

  void add_group(std::span<const int> olds, std::span<const int> news) {
    sizes_.require_equal(product_of(old_shape_, olds), product_of(shape_, news), {});
    if (olds.size() == 1 && news.size() == 1) {
      tensor_.logical[news[0]] = add_root(operand_[olds[0]]);
      return;
    }
    // An expanded axis that is merged or split becomes a real one of its full size.
    AxisId rest = add_root({.extent = old_shape_[olds[0]]});
    for (size_t merged = 2; merged <= olds.size(); ++merged) {
      const AxisId inner = add_root({.extent = old_shape_[olds[merged - 1]]});
      const Scalar extent =
          merged == olds.size() ? product_of(shape_, news) : product_of(old_shape_, olds.first(merged));
      rest = graph_[append_transform(graph_, {.kind = TransformKind::Merge}, {rest, inner},
                                     {{.extent = extent}})]
                 .outputs[0];
    }
    for (size_t left = news.size() - 1; left > 0; --left) {
      const Scalar& factor = shape_[news[left]];
      const TransformId split =
          append_transform(graph_, {.kind = TransformKind::Split, .factor = factor, .divisible = true},
                           {rest}, {{.extent = product_of(shape_, news.first(left))}, {.extent = factor}});
      rest = graph_[split].outputs[0];
      tensor_.logical[news[left]] = graph_[split].outputs[1];
    }
    tensor_.logical[news[0]] = rest;
  }

  Graph& graph_;
  Tensor& tensor_;
  const std::vector<IterDomain>& operand_;
  SizeKnowledge& sizes_;
  Sizes old_shape_;
  Sizes shape_;
};

/// A bound of a slice as Python reads it, within [lowest, size].
Scalar clamped(Scalar bound, const Scalar& lowest, const Scalar& size, SizeKnowledge& sizes) {
  if (bound == 0) return lowest;
  if (!sizes.peek(bound) || !sizes.peek(size) || !sizes.peek(lowest)) {
    return minimum(maximum(select(compare(bound, "lt", 0), minimum(bound, 0) + size, bound), lowest), size);
  }
  if (sizes.is_negative(bound)) bound = bound + size;
  if (sizes.is_below(bound, lowest)) return lowest;
  return sizes.is_below(bound, size) ? bound : size;
}

}  // namespace

Scalar unsettled_size(const Graph& graph, int dim) {
  return Scalar::symbol({Symbol::Kind::TensorSize, graph.tensors.size(), dim});
}

void infer_reshape(Graph& graph, Tensor& tensor, const std::vector<IterDomain>& operand,
                   SizeKnowledge& sizes) {
  ReshapeInference(graph, tensor, operand, sizes).run();
}

void infer_resize(Graph& graph, Tensor& tensor, const std::vector<IterDomain>& operand,
                  SizeKnowledge& sizes) {
  tensor.root.clear();
  tensor.logical.clear();
  for (int dim = 0; dim < length(operand); ++dim) {
    const Scalar& size = operand[dim].size();
    Transform resize{.kind = TransformKind::Resize,
                     .left = tensor.op.sizes[2 * dim],
                     .right = tensor.op.sizes[2 * dim + 1]};
    Scalar extent;
    if (tensor.op.kind == OpKind::Slice) {
      const Scalar start = clamped(resize.left, 0, size, sizes);
      const Scalar end = clamped(resize.right, start, size, sizes);
      resize.left = 0 - start;
      resize.right = end - size;
      extent = end - start;
    } else {
      extent = size + (resize.left + resize.right);
    }
    if (sizes.is(resize.left, 0) && sizes.is(resize.right, 0)) {
      tensor.logical.push_back(tensor.root.emplace_back(graph.axes.add(operand[dim])));
      continue;
    }
    if (sizes.is_negative(extent)) {
      throw bad_input(fmt::format("padding dimension {} by {} and {} leaves the negative size {}", dim,
                                  *sizes.peek(resize.left), *sizes.peek(resize.right), *sizes.peek(extent)));
    }
    if (sizes.is(extent, 1)) extent = 1;
    if (!sizes.peek(extent)) extent = unsettled_size(graph, dim);
    const AxisId root = tensor.root.emplace_back(graph.axes.add({.extent = size}));
    tensor.logical.push_back(graph[append_transform(graph, resize, {root}, {{.extent = extent}})].outputs[0]);
  }
}

}  // namespace fusestep
