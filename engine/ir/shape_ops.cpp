#include "engine/ir/shape_ops.h"

#include <fmt/format.h>

#include <limits>
#include <numeric>

#include "engine/ir/composite.h"
#include "engine/support/containers.h"

namespace fusestep::shape_ops {
namespace {

using namespace composite;

constexpr std::int64_t kLongestShape = 64;  // Twice the highest rank, for the widths of a pad.
constexpr std::int64_t kToTheEnd = std::numeric_limits<std::int64_t>::max();

Scalar element(GraphBuilder& builder, TensorId tensor, int index) {
  require_kind(builder, tensor, TypeKind::Integer, "a tensor that gives sizes");
  return Scalar::symbol({Symbol::Kind::TensorElement, tensor.index, index});
}

/// Pads `dim` to a multiple of `step`, folds it into [n, step], and keeps column 0.
TensorId every_nth(GraphBuilder& builder, TensorId tensor, int dim, const Scalar& step) {
  std::vector<Scalar> shape = builder.shape(tensor);
  const Scalar count = ceil_div(shape[dim], step);
  std::vector<Scalar> widths(2 * shape.size());
  widths[2 * dim + 1] = count * step - shape[dim];
  const TensorId padded =
      builder.add({.kind = OpKind::Pad,
                   .operands = {tensor, Scalar(0)},
                   .sizes = widths,
                   .label = "pad",
                   .requirements = {{1, step, "the strides of a slice must be positive, not {1}"}}},
                  type_of(builder, tensor));
  shape[dim] = count;
  shape.insert(shape.begin() + dim + 1, step);
  std::vector<Scalar> ends(shape.size(), kToTheEnd);
  ends[dim + 1] = 1;
  return builder.squeeze(
      slice(builder, reshape(builder, padded, shape), std::vector<Scalar>(shape.size()), ends), {dim + 1});
}

TensorId resize_along(GraphBuilder& builder, TensorId tensor, int dim, const Scalar& size, bool is_linear) {
  std::vector<Scalar> shape = builder.shape(tensor);
  const Scalar old = std::exchange(shape[dim], size);
  const TensorId place = count_along(builder, dim, length(shape), size,
                                     {{1, size, "resize needs a positive size, not {1}"},
                                      {1, old, "resize cannot scale a dimension of size {1}"}});
  const auto at = [&](TensorId indices) { return look_up(builder, tensor, indices, dim, shape, "resize"); };
  if (!is_linear) return at(call(builder, "div", {call(builder, "mul", {place, old}), size}));
  // (i + 1/2) * old / size - 1/2 as a fraction of integers, so that no rounding can pick another neighbour.
  const Scalar denominator = size * 2;
  const TensorId numerator =
      call(builder, "maximum",
           {call(builder, "add", {call(builder, "mul", {place, old * 2}), old - size}), Scalar(0)});
  const TensorId low = call(builder, "div", {numerator, denominator});
  const TensorId high = call(builder, "minimum", {call(builder, "add", {low, Scalar(1)}), old - 1});
  const TensorId weight = call(builder, "div",
                               {as_type(builder, call(builder, "mod", {numerator, denominator}),
                                        computed_type(type_of(builder, tensor))),
                                denominator});
  const TensorId from_low = call(builder, "mul", {at(low), call(builder, "sub", {Scalar(1), weight})});
  return call(builder, "add", {from_low, call(builder, "mul", {at(high), weight})});
}

}  // namespace

std::vector<Scalar> sizes_in(GraphBuilder& builder, TensorId shape) {
  if (rank(builder, shape) != 1)
    throw builder.refuse(fmt::format("a shape tensor must have rank 1, not {}", rank(builder, shape)));
  const auto count = builder.size(shape, 0).integer();
  if (!count) {
    throw builder.refuse("the length of this shape tensor is unknown, and it decides the rank of the result",
                         "declare its length, as in shape=[3]");
  }
  if (*count > kLongestShape)
    throw builder.refuse(
        fmt::format("a shape tensor has at most {} elements, not {}", kLongestShape, *count));
  std::vector<Scalar> sizes;
  for (int index = 0; index < *count; ++index) sizes.push_back(element(builder, shape, index));
  return sizes;
}

Scalar size_in(GraphBuilder& builder, const Operand& size) {
  const auto* tensor = std::get_if<TensorId>(&size);
  if (tensor == nullptr) return cast(std::get<Scalar>(size), DataType::Int);
  if (rank(builder, *tensor) != 0)
    throw builder.refuse(fmt::format("a size must be a scalar or a 0-d tensor, not a tensor of rank {}",
                                     rank(builder, *tensor)));
  return element(builder, *tensor, 0);
}

TensorId shape_of(GraphBuilder& builder, TensorId tensor) {
  const std::vector<Scalar> shape = builder.shape(tensor);
  return builder.add({.kind = OpKind::Vector,
                      .operands = {shape.begin(), shape.end()},
                      .sizes = {length(shape)},
                      .label = "shape_of"},
                     DataType::Int);
}

TensorId reshape(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& shape) {
  return builder.add({.kind = OpKind::Reshape, .operands = {tensor}, .sizes = shape, .label = "reshape"},
                     type_of(builder, tensor));
}

TensorId slice(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& starts,
               const std::vector<Scalar>& ends, const std::vector<Scalar>& steps) {
  const int count = rank(builder, tensor);
  if (length(starts) != count || length(ends) != count || (!steps.empty() && length(steps) != count)) {
    throw builder.refuse(fmt::format(
        "slice needs one start, one end and, if any, one stride for each dimension of a tensor of rank {}",
        count));
  }
  Op op{.kind = OpKind::Slice, .operands = {tensor}, .label = "slice"};
  for (int dim = 0; dim < count; ++dim) op.sizes.insert(op.sizes.end(), {starts[dim], ends[dim]});
  TensorId result = builder.add(std::move(op), type_of(builder, tensor));
  for (int dim = 0; dim < length(steps); ++dim) {
    if (const Scalar step = cast(steps[dim], DataType::Int); step != 1)
      result = every_nth(builder, result, dim, step);
  }
  return result;
}

TensorId pad(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& widths, const Operand& fill) {
  const int count = rank(builder, tensor);
  if (widths.size() % 2 != 0 || length(widths) > 2 * count) {
    throw builder.refuse(fmt::format("pad takes two widths for each of at most {} dimensions, not {} widths",
                                     count, widths.size()));
  }
  if (const auto* given = std::get_if<TensorId>(&fill); given != nullptr && rank(builder, *given) > 0)
    throw builder.refuse("the value of a pad must be a scalar");
  const DataType type = type_of(builder, tensor);
  Op op{.kind = OpKind::Pad,
        .operands = {tensor, builder.cast(fill, type)},
        .sizes = std::vector<Scalar>(2 * static_cast<size_t>(count)),
        .label = "pad"};
  for (int each = 0; each < length(widths); ++each)
    op.sizes[2 * (count - 1 - each / 2) + each % 2] = widths[each];
  return builder.add(std::move(op), type);
}

TensorId cat(GraphBuilder& builder, const std::vector<TensorId>& tensors, int dim, bool are_padded) {
  if (tensors.empty()) throw builder.refuse("cat needs at least one tensor");
  const DataType type = type_of(builder, tensors[0]);
  for (const TensorId tensor : tensors) {
    if (type_of(builder, tensor) == type && rank(builder, tensor) == rank(builder, tensors[0])) continue;
    throw builder.refuse(fmt::format(
        "cat needs tensors of one dtype and rank, not {} of rank {} and {} of rank {}", name_of(type),
        rank(builder, tensors[0]), name_of(type_of(builder, tensor)), rank(builder, tensor)));
  }
  dim = builder.dimension(dim, rank(builder, tensors[0]));
  if (!are_padded)
    return builder.add(
        {.kind = OpKind::Cat, .operands = {tensors.begin(), tensors.end()}, .dims = {dim}, .label = "cat"},
        type);
  TensorId sum = tensors[0];
  for (int each = 1; each < length(tensors); ++each) sum = call(builder, "add", {sum, tensors[each]});
  return std::get<TensorId>(builder.cast(sum, type));
}

TensorId broadcast_to(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& shape) {
  Op op{.kind = OpKind::Broadcast,
        .operands = {tensor},
        .dims = std::vector<int>(rank(builder, tensor)),
        .sizes = shape,
        .label = "broadcast_to"};
  if (op.dims.size() > shape.size())
    throw builder.refuse(
        fmt::format("cannot broadcast a tensor of rank {} to rank {}", op.dims.size(), shape.size()));
  std::iota(op.dims.begin(), op.dims.end(), length(shape) - length(op.dims));
  for (const Scalar& size : shape) {
    if (!size.is_constant())
      op.requirements.push_back({0, size, "broadcast_to is given the negative size {1}"});
  }
  return builder.add(std::move(op), type_of(builder, tensor));
}

TensorId expand_as(GraphBuilder& builder, TensorId tensor, TensorId other) {
  return builder.expand(tensor, builder.shape(other));
}

TensorId tile(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& repeats) {
  const std::vector<Scalar> sizes = builder.shape(tensor);
  const int count = std::max(length(sizes), length(repeats));
  Op spread{.kind = OpKind::Broadcast, .operands = {tensor}, .label = "tile"};
  std::vector<Scalar> shape;
  for (int from_end = count; from_end > 0; --from_end) {
    const Scalar times =
        from_end <= length(repeats) ? cast(repeats[length(repeats) - from_end], DataType::Int) : 1;
    spread.requirements.push_back({0, times, "tile is given the negative count {1}"});
    spread.sizes.push_back(shape.emplace_back(times));
    if (from_end > length(sizes)) continue;
    spread.dims.push_back(length(spread.sizes));
    spread.sizes.emplace_back(-1);
    shape.back() = times * sizes[length(sizes) - from_end];
  }
  return reshape(builder, builder.add(std::move(spread), type_of(builder, tensor)), shape);
}

TensorId one_hot(GraphBuilder& builder, TensorId indices, const Operand& on, const Operand& off,
                 const Scalar& depth, int axis, DataType type) {
  if (is_floating(type_of(builder, indices)))
    throw builder.refuse(
        fmt::format("the indices of one_hot must be integers, not {}", name_of(type_of(builder, indices))));
  std::vector<bool> is_new(rank(builder, indices) + 1);
  axis = builder.dimension(axis, length(is_new));
  is_new[axis] = true;
  const TensorId places = count_along(builder, axis, length(is_new), depth,
                                      {{0, depth, "one_hot is given the negative depth {1}"}});
  const TensorId is_hot = call(builder, "eq", {builder.broadcast(indices, is_new), places});
  return call(builder, "where", {is_hot, builder.cast(on, type), builder.cast(off, type)});
}

TensorId unfold(GraphBuilder& builder, TensorId tensor, int dim, const Scalar& size, const Scalar& step) {
  std::vector<Scalar> shape = builder.shape(tensor);
  dim = builder.dimension(dim, length(shape));
  const Scalar whole = shape[dim];
  shape[dim] = (whole - size) / step + 1;
  shape.push_back(size);
  const TensorId starts =
      count_along(builder, dim, length(shape), shape[dim],
                  {{1, size, "the window of unfold must be positive, not {1}"},
                   {1, step, "the step of unfold must be positive, not {1}"},
                   {size, whole, "a window of {0} does not fit into a dimension of size {1}"}},
                  step);
  return look_up(builder, tensor,
                 call(builder, "add", {starts, count_along(builder, length(shape) - 1, length(shape), size)}),
                 dim, shape, "unfold");
}

TensorId resize(GraphBuilder& builder, TensorId tensor, const std::vector<Scalar>& size,
                std::string_view method) {
  if (rank(builder, tensor) != 4 || size.size() != 2) {
    throw builder.refuse(fmt::format("resize takes a tensor of rank 4 and 2 sizes, not rank {} and {}",
                                     rank(builder, tensor), size.size()));
  }
  const DataType type = type_of(builder, tensor);
  const bool is_linear = method == "linear";
  if (!is_linear && method != "nearest")
    throw builder.refuse(fmt::format("resize has no method '{}'", method), "use 'nearest' or 'linear'");
  if (is_linear && !is_floating(type))
    throw builder.refuse(fmt::format("a linear resize needs a floating type, not {}", name_of(type)));
  const TensorId rows = resize_along(builder, tensor, 2, cast(size[0], DataType::Int), is_linear);
  return as_type(builder, resize_along(builder, rows, 3, cast(size[1], DataType::Int), is_linear), type);
}

}  // namespace fusestep::shape_ops
