#include "engine/passes/spell_out.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/ir/philox.h"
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
    op = copy_of(op.operands.empty() ? first : op.operands[0], tensor.type);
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

/// Spells out the arithmetic that engine/ir/philox.h describes.
class RandomSpelling {
 public:
  RandomSpelling(Rebuild& rebuild, const Tensor& tensor) : rebuild_(rebuild), tensor_(tensor) {}

  Op run() {
    const int bits = philox::fraction_bits(tensor_.type);
    const auto real = [](double value) { return Scalar::constant(value, DataType::Double); };
    const Scalar unit = real(std::ldexp(1.0, -bits));
    const TensorId fraction = fraction_at(positions());
    if (tensor_.op.dims[0] == 0) return elementwise_op("mul", {as_real(fraction), unit}, tensor_.type);
    const TensorId odd =
        integer("add", {integer("mul", {fraction, Scalar(2)}), Scalar(1 - (std::int64_t{1} << bits))});
    const TensorId centred = add(elementwise_op("mul", {as_real(odd), unit}, tensor_.type));
    return elementwise_op("mul",
                          {add(elementwise_op("erfinv", {centred}, tensor_.type)), real(std::numbers::sqrt2)},
                          tensor_.type);
  }

 private:
  TensorId add(const Op& op) {
    return rebuild_.add_helper(tensor_, op, op.kind == OpKind::Elementwise ? op.operand_type : DataType::Int);
  }

  TensorId integer(std::string_view name, std::vector<Operand> operands) {
    return add(elementwise_op(name, std::move(operands), DataType::Int));
  }

  TensorId as_real(TensorId whole) {
    return rebuild_.add_helper(tensor_, elementwise_op("cast", {whole}, DataType::Int), tensor_.type);
  }

  /// Each element's place in row-major order.
  TensorId positions() {
    const std::vector<Scalar> shape = shape_of_draft(rebuild_, tensor_);
    if (shape.empty()) return add({.kind = OpKind::Full, .operands = {Scalar(0)}, .label = "full"});
    TensorId sum;
    for (int dim = 0; dim < length(shape); ++dim) {
      const Scalar stride = product(std::span(shape).subspan(dim + 1));
      TensorId term = add(
          {.kind = OpKind::Iota, .operands = {Scalar(0), stride}, .sizes = {shape[dim]}, .label = "iota"});
      if (length(shape) > 1) {
        term = add({.kind = OpKind::Broadcast,
                    .operands = {term},
                    .dims = {dim},
                    .sizes = std::vector<Scalar>(shape.size(), -1),
                    .label = "broadcast_in_dim"});
      }
      sum = dim == 0 ? term : integer("add", {sum, term});
    }
    return sum;
  }

  TensorId fraction_at(TensorId position) {
    const auto word = [&](TensorId index) {
      return integer("philox", {tensor_.op.operands[0], tensor_.op.operands[1], index});
    };
    const int bits = philox::fraction_bits(tensor_.type);
    if (bits <= 32) return integer("bitwise_right_shift", {word(position), Scalar(32 - bits)});
    const TensorId first = integer("mul", {position, Scalar(2)});
    const TensorId high = integer("bitwise_left_shift", {word(first), Scalar(bits - 32)});
    const TensorId second = integer("add", {first, Scalar(1)});
    return integer("bitwise_or", {high, integer("bitwise_right_shift", {word(second), Scalar(64 - bits)})});
  }

  Rebuild& rebuild_;
  const Tensor& tensor_;
};

bool has_no_elements(Rebuild& rebuild, const Operand& tensor) {
  return std::ranges::any_of(shape_of(rebuild.graph, std::get<TensorId>(tensor)),
                             [&](const Scalar& size) { return rebuild.sizes.is(size, 0); });
}

}  // namespace

std::optional<std::string> spell_out(Rebuild& rebuild, Tensor& tensor) {
  Op& op = tensor.op;
  if (op.kind == OpKind::Cat && op.sizes.empty()) return spell_out_cat(rebuild, tensor);
  if (op.kind == OpKind::Random) {
    op = RandomSpelling(rebuild, tensor).run();
    return "each element is made from the Philox word at its row-major position";
  }
  if (op.kind == OpKind::Scatter && has_no_elements(rebuild, op.operands[1])) {
    shape_of_draft(rebuild, tensor);
    op = copy_of(op.operands[0], tensor.type);
    return "its index has no elements, so it is a copy";
  }
  if (op.kind != OpKind::Pad && op.kind != OpKind::Reshape) return std::nullopt;
  if (!has_no_elements(rebuild, op.operands[0])) return std::nullopt;
  op = {.kind = OpKind::Full,
        .operands = {op.kind == OpKind::Pad ? op.operands[1] : Scalar(0)},
        .sizes = shape_of_draft(rebuild, tensor),
        .label = "full"};
  return "its operand has no elements, so it is a fill";
}

}  // namespace fusestep
