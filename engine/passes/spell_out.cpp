#include "engine/passes/spell_out.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/support/containers.h"

namespace fusestep {
namespace {

/// Runs inference on a scratch copy of the op, for its checks and its shape.
std::vector<Scalar> shape_of_draft(Rebuild& rebuild, const Tensor& tensor) {
  Graph scratch;
  Tensor draft = tensor;
  for (Operand& operand : draft.op.operands) {
    auto* producer = std::get_if<TensorId>(&operand);
    if (producer == nullptr) continue;
    std::vector<IterDomain> axes;
    for (const AxisId axis : dimensions(rebuild.graph, *producer))
      axes.push_back(fresh_copy(rebuild.graph[axis]));
    *producer = add_with_axes(scratch, {.name = rebuild.graph[*producer].name}, axes);
  }
  return shape_of(scratch, add_inferred(scratch, std::move(draft), rebuild.sizes));
}

std::string spell_out_cat(Rebuild& rebuild, Tensor& tensor) {
  Op& op = tensor.op;
  const int dim = op.dims[0];
  const std::vector<Scalar> shape = shape_of_draft(rebuild, tensor);
  const auto size_of = [&](const Operand& operand) {
    return shape_of(rebuild.graph, std::get<TensorId>(operand))[dim];
  };
  const Operand first = op.operands[0];
  const size_t dropped =
      std::erase_if(op.operands, [&](const Operand& each) { return rebuild.sizes.is(size_of(each), 0); });
  if (op.operands.size() < 2) {
    op = {.kind = OpKind::Elementwise,
          .operands = {op.operands.empty() ? first : op.operands[0]},
          .function = &elementwise("set"),
          .operand_type = tensor.type,
          .label = "set"};
    return "at most one operand has any elements, so it is a copy";
  }
  std::vector<Scalar> after(op.operands.size());
  for (int slot = length(after) - 1; slot > 0; --slot)
    after[slot - 1] = after[slot] + size_of(op.operands[slot]);
  Scalar end = 0;
  for (int slot = 0; slot < length(op.operands); ++slot) {
    Op pad{.kind = OpKind::Pad,
           .operands = {op.operands[slot], Scalar(0)},
           .sizes = std::vector<Scalar>(2 * shape.size()),
           .label = "pad"};
    pad.sizes[2 * dim] = end;
    pad.sizes[2 * dim + 1] = after[slot];
    op.sizes.push_back(end = end + size_of(op.operands[slot]));
    op.operands[slot] = rebuild.add_helper(tensor, std::move(pad), tensor.type);
  }
  return fmt::format("each operand is padded to the full size and picked by its range{}",
                     dropped == 0 ? "" : fmt::format(", but for {} with no elements", dropped));
}

std::string spell_out_rank(Rebuild& rebuild, Tensor& tensor) {
  const TensorId values = std::get<TensorId>(tensor.op.operands[0]);
  const DataType type = rebuild.graph[values].type;
  const int dim = tensor.op.dims[0];
  const int rank = rank_of(rebuild.graph, values) + 1;
  const auto spread = [&](TensorId source, std::vector<int> dims) {
    return rebuild.add_helper(tensor,
                              {.kind = OpKind::Broadcast,
                               .operands = {source},
                               .dims = std::move(dims),
                               .sizes = std::vector<Scalar>(rank, -1),
                               .label = "broadcast_in_dim"},
                              rebuild.graph[source].type);
  };
  const auto test = [&](std::string_view name, std::vector<Operand> operands, DataType operand_type) {
    return rebuild.add_helper(tensor,
                              {.kind = OpKind::Elementwise,
                               .operands = std::move(operands),
                               .function = &elementwise(name),
                               .operand_type = operand_type,
                               .label = std::string(name)},
                              DataType::Bool);
  };
  // Each element, along `dim`, meets every other, along the new dimension after it.
  std::array<TensorId, 2> value;
  std::array<TensorId, 2> place;
  for (const int side : {0, 1}) {
    std::vector<int> dims;
    for (int each = 0; each < rank; ++each) {
      if (each != dim + 1 - side) dims.push_back(each);
    }
    value.at(side) = spread(values, dims);
    const Op ramp{.kind = OpKind::Iota,
                  .operands = {Scalar(0), Scalar(1)},
                  .sizes = {shape_of(rebuild.graph, values)[dim]},
                  .label = "iota"};
    place.at(side) = spread(rebuild.add_helper(tensor, ramp, DataType::Int), {dim + side});
  }
  const auto at_most = [&](TensorId low, TensorId high) {
    const TensorId ordered = test("le", {low, high}, computed_type(type));
    return is_floating(type)
               ? test("logical_or", {ordered, test("isnan", {high}, computed_type(type))}, DataType::Bool)
               : ordered;
  };
  if (tensor.op.dims[1] != 0) std::swap(value[0], value[1]);
  const TensorId strictly = test("logical_not", {at_most(value[0], value[1])}, DataType::Bool);
  const TensorId is_before =
      test("where", {test("lt", {place[1], place[0]}, DataType::Int), at_most(value[1], value[0]), strictly},
           DataType::Bool);
  const TensorId one_or_none = rebuild.add_helper(tensor,
                                                  {.kind = OpKind::Elementwise,
                                                   .operands = {is_before},
                                                   .function = &elementwise("cast"),
                                                   .operand_type = DataType::Bool,
                                                   .label = "cast"},
                                                  DataType::Int);
  tensor.op = {.kind = OpKind::Reduce,
               .operands = {one_or_none},
               .dims = {dim + 1},
               .function = &elementwise("add"),
               .operand_type = DataType::Int,
               .label = "sum"};
  return "an element's rank is the count of the elements that sort before it";
}

}  // namespace

std::optional<std::string> spell_out(Rebuild& rebuild, Tensor& tensor) {
  Op& op = tensor.op;
  if (op.kind == OpKind::Cat && op.sizes.empty()) return spell_out_cat(rebuild, tensor);
  if (op.kind == OpKind::Rank) return spell_out_rank(rebuild, tensor);
  if (op.kind != OpKind::Pad && op.kind != OpKind::Reshape) return std::nullopt;
  const std::vector<Scalar> sizes = shape_of(rebuild.graph, std::get<TensorId>(op.operands[0]));
  if (std::ranges::none_of(sizes, [&](const Scalar& size) { return rebuild.sizes.is(size, 0); }))
    return std::nullopt;
  op = {.kind = OpKind::Full,
        .operands = {op.kind == OpKind::Pad ? op.operands[1] : Scalar(0)},
        .sizes = shape_of_draft(rebuild, tensor),
        .label = "full"};
  return "its operand has no elements, so it is a fill";
}

}  // namespace fusestep
