#include "engine/frontend/writer/op_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "engine/frontend/writer/python_text.h"
#include "engine/ir/philox.h"
#include "engine/support/containers.h"

namespace fusestep::writer {
namespace {

constexpr std::string_view kPhiloxInPython =
    R"(# Word `index` of the Philox 4x32-10 sequence, in 64-bit integers.
def philox(fd, seed, offset, index):
    ops = fd.ops
    low = lambda bits: ops.bitwise_and(bits, 0xFFFFFFFF)
    high = lambda bits: ops.logical_right_shift(bits, 32)
    mix = lambda product, word, key: ops.bitwise_xor(ops.bitwise_xor(high(product), word), low(key))
    philox_offset, philox_block = ops.add(ops.mul(index, 0), offset), ops.logical_right_shift(index, 2)
    words = [low(philox_offset), high(philox_offset), low(philox_block), high(philox_block)]
    for step in range({}):
        products = [ops.mul(words[0], {:#X}), ops.mul(words[2], {:#X})]
        words = [mix(products[1], words[1], ops.add(low(seed), step * {:#X})), low(products[1]),
                 mix(products[0], words[3], ops.add(high(seed), step * {:#X})), low(products[0])]
    pick = lambda bit, one, zero: ops.where(ops.ne(ops.bitwise_and(index, bit), 0), one, zero)
    return pick(2, pick(1, words[3], words[2]), pick(1, words[1], words[0]))

)";

/// As in `sum` and `cumsum`.
std::string_view fold_name(const Elementwise& fold) {
  return fold.name == "add" ? "sum" : fold.name == "mul" ? "prod" : fold.name.substr(0, 3);
}

std::string cast_text(const std::string& value, DataType from, DataType to) {
  return from == to ? value : fmt::format("fd.ops.cast({}, dtype={})", value, type_text(to));
}

}  // namespace

std::string OpWriter::preamble() const {
  const auto draws = [](const Tensor& tensor) { return tensor.op.label == "philox"; };
  if (std::ranges::none_of(graph_.tensors, draws)) return {};
  return fmt::format(kPhiloxInPython, philox::kRounds, philox::kMultipliers[0], philox::kMultipliers[1],
                     philox::kKeySteps[0], philox::kKeySteps[1]);
}

std::string OpWriter::list(const std::vector<Operand>& operands) const {
  return joined(operands, [&](const Operand& each) { return of(each); });
}

std::string OpWriter::call_of(const Elementwise& function, const std::vector<Operand>& operands,
                              DataType type) const {
  if (function.name == "clamp_max")
    return fmt::format("fd.ops.clamp({}, None, {})", of(operands[0]), of(operands[1]));
  const std::string all = list(operands);
  if (function.name == "clamp_min") return fmt::format("fd.ops.clamp({}, None)", all);
  if (function.name == "philox") return fmt::format("philox(fd, {})", all);
  if (function.name == "cast") return fmt::format("fd.ops.cast({}, dtype={})", all, type_text(type));
  return fmt::format("fd.ops.{}({})", function.name, all);
}

std::string OpWriter::of(const Operand& operand) const {
  if (const auto* tensor = std::get_if<TensorId>(&operand)) return tensors[*tensor];
  const auto& scalar = std::get<Scalar>(operand);
  if (const Symbol* symbol = scalar.as_symbol()) return symbol_text(*symbol);
  if (!scalar.is_constant())
    return call_of(*scalar.function(), {scalar.operands().begin(), scalar.operands().end()}, scalar.type());
  std::string number = literal(scalar.value(), scalar.type());
  if (scalar.type() == DataType::Bool || size_in_bytes(scalar.type()) == 8) return number;
  return fmt::format("fd.define_scalar({}, dtype={})", number, type_text(scalar.type()));
}

std::string OpWriter::symbol_text(const Symbol& symbol) const {
  switch (symbol.kind) {
    case Symbol::Kind::Argument: return inputs.at(symbol.owner);
    case Symbol::Kind::Size: return fmt::format("{}.size({})", inputs.at(symbol.owner), symbol.index);
    case Symbol::Kind::TensorSize:
      return fmt::format("{}.size({})", tensors[TensorId{symbol.owner}], symbol.index);
    default: break;
  }
  // A concrete graph numbers its tensors anew, but keeps their names.
  const auto owner = std::ranges::find(graph_.tensors, symbol.owner_name, &Tensor::name);
  const bool is_element = symbol.kind == Symbol::Kind::Element || symbol.kind == Symbol::Kind::TensorElement;
  if (!is_element || owner == graph_.tensors.end())
    throw unsupported(fmt::format("a script cannot name this part of {}", symbol.owner_name));
  const TensorId id{static_cast<int>(owner - graph_.tensors.begin())};
  if (rank_of(graph_, id) == 0) return fmt::format("fd.ops.at(fd.ops.broadcast({}, [True]), 0)", tensors[id]);
  return fmt::format("fd.ops.at({}, {})", tensors[id], symbol.index);
}

std::string OpWriter::sizes_text(const std::vector<Scalar>& sizes) const {
  return fmt::format("[{}]", joined(sizes, [&](const Scalar& size) { return of(size); }));
}

std::string OpWriter::input_text(TensorId id) const {
  const Tensor& tensor = graph_[id];
  const auto size = [&](AxisId axis) { return std::to_string(graph_[axis].size().integer().value_or(-1)); };
  const auto promise = [&](int dim) {
    if (graph_[tensor.logical[dim]].is_broadcast()) return std::string_view("None");
    return python_bool(tensor.layout.contiguous.empty() || tensor.layout.contiguous[dim]);
  };
  const std::vector<int>& order = tensor.layout.stride_order;
  return fmt::format("fd.define_tensor(shape=[{}], contiguity=[{}], dtype={}{})",
                     joined(tensor.logical, size), joined(allocation_order(graph_, id), promise),
                     type_text(tensor.type), order.empty() ? "" : fmt::format(", stride_order={}", order));
}

std::string OpWriter::broadcast_text(const Op& op) const {
  const std::string operand = of(op.operands[0]);
  if (op.label == "expand") return fmt::format("fd.ops.expand({}, shape={})", operand, sizes_text(op.sizes));
  if (op.label != "broadcast") {
    return fmt::format("fd.ops.broadcast_in_dim({}, shape={}, broadcast_dims={})", operand,
                       sizes_text(op.sizes), op.dims);
  }
  return fmt::format("fd.ops.broadcast({}, is_broadcast_dim=[{}])", operand,
                     joined(op.sizes, [](const Scalar& size) { return python_bool(size == Scalar(1)); }));
}

std::string OpWriter::reduction_text(const Tensor& tensor) const {
  if (tensor.op.is_matmul()) return matmul_text(tensor);
  if (tensor.op.function == &kWelford)
    return fmt::format("fd.ops.welford({}, dims={})[1]", of(tensor.op.operands[0]), tensor.op.dims);
  const std::string_view name = fold_name(*tensor.op.function);
  const bool would_widen = (name == "sum" || name == "prod") && tensor.type < DataType::Int;
  return fmt::format("fd.ops.{}({}, dims={}{})", name, of(tensor.op.operands[0]), tensor.op.dims,
                     would_widen ? ", dtype=" + type_text(tensor.type) : "");
}

std::string OpWriter::matmul_text(const Tensor& tensor) const {
  const TensorId left = std::get<TensorId>(tensor.op.operands[0]);
  const TensorId right = std::get<TensorId>(tensor.op.operands[1]);
  const int rank = rank_of(graph_, left);
  if (rank < 3 || shape_of(graph_, left)[rank - 2] != 1 || shape_of(graph_, right)[rank - 3] != 1) {
    return cast_text(fmt::format("fd.ops.sum(fd.ops.mul({}), dims=[-1])", list(tensor.op.operands)),
                     tensor.op.operand_type, tensor.type);
  }
  const auto matrix = [&](TensorId factor, int gap) {
    return cast_text(fmt::format("fd.ops.squeeze({}, dims=[{}])", tensors[factor], gap), graph_[factor].type,
                     tensor.type);
  };
  std::vector<int> order(rank - 1);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[rank - 3], order[rank - 2]);
  return fmt::format("fd.ops.matmul({}, fd.ops.permute({}, dims={}))", matrix(left, -2), matrix(right, -3),
                     order);
}

std::string OpWriter::cat_text(const Op& op) const {
  std::vector<std::string> parts;
  for (int slot = 0; slot < length(op.operands); ++slot) {
    const TensorId part = std::get<TensorId>(op.operands[slot]);
    if (op.sizes.empty()) {
      parts.push_back(of(part));
      continue;
    }
    // The operand is padded to the full size, and only its own range counts.
    Op range{.kind = OpKind::Slice, .operands = {part}};
    for (const Scalar& size : shape_of(graph_, part)) range.sizes.insert(range.sizes.end(), {0, size});
    range.sizes[2 * op.dims[0]] = slot == 0 ? 0 : op.sizes[slot - 1];
    range.sizes[2 * op.dims[0] + 1] = op.sizes[slot];
    parts.push_back(graph_[part].op.kind == OpKind::Pad ? of(graph_[part].op.operands[0])
                                                        : resize_text(range));
  }
  return fmt::format("fd.ops.cat([{}], dim={})", fmt::join(parts, ", "), op.dims[0]);
}

std::string OpWriter::gather_text(const Op& op) const {
  std::vector<bool> is_new(rank_of(graph_, std::get<TensorId>(op.operands[0])));
  is_new.resize(rank_of(graph_, std::get<TensorId>(op.operands[1])), true);
  std::string table = of(op.operands[0]);
  if (is_new.back()) table = fmt::format("fd.ops.broadcast({}, [{}])", table, joined(is_new, python_bool));
  const bool table_stretches = is_new.back() || op.label == "take_along_axis";
  return fmt::format("fd.ops.{}({}, {}, dim={})", table_stretches ? "take_along_axis" : "gather", table,
                     of(op.operands[1]), op.dims[0]);
}

std::string OpWriter::resize_text(const Op& op) const {
  std::vector<Scalar> firsts;
  std::vector<Scalar> seconds;
  std::vector<Scalar> last_pair_first;
  for (int each = 0; each < length(op.sizes); each += 2) {
    firsts.push_back(op.sizes[each]);
    seconds.push_back(op.sizes[each + 1]);
    last_pair_first.insert(last_pair_first.begin(), {firsts.back(), seconds.back()});
  }
  if (op.kind == OpKind::Pad)
    return fmt::format("fd.ops.pad({}, {}, {})", of(op.operands[0]), sizes_text(last_pair_first),
                       of(op.operands[1]));
  return fmt::format("fd.ops.slice({}, start_indices={}, end_indices={})", of(op.operands[0]),
                     sizes_text(firsts), sizes_text(seconds));
}

std::string OpWriter::definition(TensorId id) const {
  const Tensor& tensor = graph_[id];
  const Op& op = tensor.op;
  const std::string first = op.operands.empty() ? "" : of(op.operands[0]);
  switch (op.kind) {
    case OpKind::Input: return input_text(id);
    case OpKind::Elementwise:
      if (op.label != "stride_order") return call_of(*op.function, op.operands, tensor.type);
      return fmt::format("fd.ops.stride_order({}, stride_order={})", first, tensor.layout.stride_order);
    case OpKind::Reduce: return reduction_text(tensor);
    case OpKind::Broadcast: return broadcast_text(op);
    case OpKind::Squeeze:
      return fmt::format("fd.ops.squeeze({}, dims={}{})", first, op.dims,
                         op.sizes.empty() ? ", squeeze_expanded=True" : "");
    case OpKind::Permute: return fmt::format("fd.ops.permute({}, dims={})", first, op.dims);
    case OpKind::Full:
      return fmt::format("fd.ops.full({}, {}, dtype={})", sizes_text(op.sizes), first,
                         type_text(tensor.type));
    case OpKind::Iota:
      return fmt::format("fd.ops.iota({}, {}, {}, dtype={})", of(op.sizes[0]), first, of(op.operands[1]),
                         type_text(tensor.type));
    case OpKind::SegmentSet: return fmt::format("fd.ops.segment_set({})", first);
    case OpKind::Reshape: return fmt::format("fd.ops.reshape({}, new_shape={})", first, sizes_text(op.sizes));
    case OpKind::Slice:
    case OpKind::Pad: return resize_text(op);
    case OpKind::Cat: return cat_text(op);
    case OpKind::Gather: return gather_text(op);
    case OpKind::Scatter: return fmt::format("fd.ops.scatter({}, dim={})", list(op.operands), op.dims[0]);
    case OpKind::Scan:
      return fmt::format("fd.ops.cum{}({}, dim={})", fold_name(*op.function), first, op.dims[0]);
    case OpKind::Argsort:
      return fmt::format("fd.ops.argsort({}, dim={}, descending={}, stable=True)", first, op.dims[0],
                         python_bool(op.dims[1] != 0));
    case OpKind::Random:
      return fmt::format("fd.ops.{}(0.0, 1.0, {}, dtype={}, rng_seed={}, rng_offset={})",
                         op.dims[0] == 0 ? "uniform" : "normal", sizes_text(op.sizes), type_text(tensor.type),
                         first, of(op.operands[1]));
    case OpKind::Vector: return fmt::format("fd.ops.shape_of(fd.ops.zeros([{}]))", list(op.operands));
    default: throw fault(fmt::format("the script writer does not know the op {}", op.label));
  }
}

}  // namespace fusestep::writer
