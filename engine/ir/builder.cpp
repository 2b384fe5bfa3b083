#include "engine/ir/builder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/ir/inference.h"
#include "engine/ir/naming.h"
#include "engine/ir/opaque.h"
#include "engine/ir/plain_sizes.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

constexpr int kHighestRank = 32;
constexpr int kMostTensors = 50'000;

}  // namespace

Error GraphBuilder::refuse(const std::string& cause, std::string hint) const {
  return bad_input(cause, position_, std::move(hint));
}

int GraphBuilder::dimension(int dim, int rank) const {
  if (dim < -rank || dim >= rank) {
    throw refuse(fmt::format("dimension {} is out of range for a tensor of rank {}", dim, rank));
  }
  return dim < 0 ? dim + rank : dim;
}

std::vector<int> GraphBuilder::distinct_dimensions(const std::vector<int>& dims, int rank) const {
  std::vector<int> wrapped;
  for (const int dim : dims) {
    if (contains(wrapped, dimension(dim, rank)))
      throw refuse(fmt::format("{} names dimension {} twice", dims, dim));
    wrapped.push_back(dimension(dim, rank));
  }
  return wrapped;
}

std::vector<int> GraphBuilder::permutation(const std::vector<int>& dims, int rank) const {
  if (length(dims) != rank) {
    throw refuse(fmt::format("{} is no permutation of the dimensions of a tensor of rank {}", dims, rank));
  }
  return distinct_dimensions(dims, rank);
}

bool GraphBuilder::is_full() const { return graph_.tensors.size() >= kMostTensors; }

TensorId GraphBuilder::add(Op op, DataType type) {
  if (is_full()) {
    throw refuse(fmt::format("the fusion has more than {} ops, which is the limit", kMostTensors));
  }
  for (Scalar& size : op.sizes) {
    if (size.is_constant() && convert(as_integer(size.value()), size.type()) != size.value()) {
      throw refuse(fmt::format("{} needs whole numbers as sizes, not {}", op.label, to_string(size)));
    }
    size = fusestep::cast(size, DataType::Int);
  }
  SizeKnowledge constants;
  const TensorId id{graph_.tensors.size()};
  add_inferred(graph_, {.type = type, .op = std::move(op), .position = position_, .origin = id}, constants);
  if (length(graph_[id].logical) > kHighestRank)
    throw refuse(fmt::format("the highest rank is {}", kHighestRank));
  return id;
}

TensorId GraphBuilder::add_opaque(Op op, DataType type, const std::vector<IterDomain>& axes) {
  op.kind = OpKind::Elementwise;
  op.function = &kOpaque;
  op.opaque = true;
  const TensorId id{graph_.tensors.size()};
  return add_with_axes(graph_, {.type = type, .op = std::move(op), .position = position_, .origin = id},
                       axes);
}

TensorId GraphBuilder::input_tensor(const std::vector<InputDimension>& dimensions, DataType type,
                                    const std::vector<int>& stride_order) {
  if (length(dimensions) > kHighestRank) throw refuse(fmt::format("the highest rank is {}", kHighestRank));
  const int argument = length(graph_.inputs);
  Tensor tensor{.type = type,
                .op = {.argument = argument, .label = "input"},
                .memory = MemoryType::Global,
                .position = position_,
                .origin = TensorId{graph_.tensors.size()}};
  if (!stride_order.empty()) tensor.layout.stride_order = permutation(stride_order, length(dimensions));
  std::vector<IterDomain> axes;
  for (const InputDimension& each : dimensions) {
    const int dim = length(axes);
    if (each.size < -1) throw refuse(fmt::format("dimension {} has the negative size {}", dim, each.size));
    const Scalar size = each.size == -1 ? Scalar::symbol({Symbol::Kind::Size, argument, dim}) : each.size;
    if (each.size == 1) {
      axes.push_back({.kind = AxisKind::Broadcast});
    } else {
      axes.push_back(each.expanded ? IterDomain{.kind = AxisKind::Broadcast, .expanded_extent = size}
                                   : IterDomain{.extent = size});
    }
    tensor.layout.contiguous.push_back(each.contiguous);
  }
  const TensorId id = add_with_axes(graph_, std::move(tensor), axes);
  graph_.inputs.push_back({.type = type, .tensor = id, .position = position_});
  return id;
}

Scalar GraphBuilder::input_scalar(DataType type) {
  graph_.inputs.push_back({.type = type, .position = position_});
  return Scalar::symbol({Symbol::Kind::Argument, length(graph_.inputs) - 1}, type);
}

DataType GraphBuilder::type_of(const Operand& operand) const {
  const auto* tensor = std::get_if<TensorId>(&operand);
  return tensor != nullptr ? graph_[*tensor].type : std::get<Scalar>(operand).type();
}

DataType GraphBuilder::common_type(std::span<const Operand> operands) const {
  // Tensors with dimensions, 0-d tensors, scalars: a later tier counts only if its kind is higher.
  std::array<std::optional<DataType>, 3> tiers;
  for (const Operand& operand : operands) {
    const auto* tensor = std::get_if<TensorId>(&operand);
    auto& tier = tiers.at(tensor == nullptr ? 2 : rank_of(graph_, *tensor) == 0 ? 1 : 0);
    tier = wider_type(tier.value_or(type_of(operand)), type_of(operand));
  }
  std::optional<DataType> common;
  for (const auto& tier : tiers) {
    if (tier && (!common || kind_of(*tier) > kind_of(*common))) common = tier;
  }
  return *common;
}

Operand GraphBuilder::elementwise(const Elementwise& function, std::vector<Operand> operands) {
  if (length(operands) != function.arity) {
    throw refuse(fmt::format("{} takes {} operands, not {}", function.name, function.arity, operands.size()));
  }
  DataType type = computed_type(common_type(operands));
  switch (function.rule) {
    case TypeRule::Arithmetic: break;
    case TypeRule::FloatMath: type = is_floating(type) ? type : DataType::Float; break;
    case TypeRule::Predicate: return call(function, std::move(operands), type, DataType::Bool);
    case TypeRule::Logical: type = DataType::Bool; break;
    case TypeRule::SameType: type = type_of(operands[0]); break;
    case TypeRule::Select:
      if (type_of(operands[0]) != DataType::Bool) {
        throw refuse(
            fmt::format("the condition of where must be Bool, not {}", name_of(type_of(operands[0]))),
            "cast it to DataType.Bool");
      }
      type = common_type(std::span(operands).subspan(1));
      break;
    case TypeRule::Bitwise:
      if (is_floating(type))
        throw refuse(fmt::format("{} takes integers or Bool, not {}", function.name, name_of(type)));
      if (type == DataType::Bool && function.name == "bitwise_not") {
        return call(fusestep::elementwise("logical_not"), std::move(operands), type, type);
      }
  }
  const bool needs_floats = function.on_integers == nullptr && !is_floating(type);
  return call(function, std::move(operands), needs_floats ? DataType::Float : type, type);
}

Operand GraphBuilder::call(const Elementwise& function, std::vector<Operand> operands, DataType operand_type,
                           DataType result_type) {
  const Elementwise& row = specialize(function, operand_type);
  std::vector<Scalar> scalars;
  int rank = 0;
  for (const Operand& operand : operands) {
    if (const auto* tensor = std::get_if<TensorId>(&operand)) {
      rank = std::max(rank, rank_of(graph_, *tensor));
    } else {
      scalars.push_back(std::get<Scalar>(operand));
    }
  }
  if (scalars.size() == operands.size())
    return Scalar::call(row, std::move(scalars), operand_type, result_type);
  for (Operand& operand : operands) {
    const auto* tensor = std::get_if<TensorId>(&operand);
    const int own_rank = tensor != nullptr ? rank_of(graph_, *tensor) : 0;
    if (own_rank == 0 || own_rank == rank) continue;
    std::vector<bool> is_new(rank - own_rank, true);
    is_new.resize(rank, false);
    operand = broadcast(*tensor, is_new);
  }
  return add({.kind = OpKind::Elementwise,
              .operands = std::move(operands),
              .function = &row,
              .operand_type = operand_type,
              .label = std::string(function.name)},
             result_type);
}

Operand GraphBuilder::cast(const Operand& operand, DataType type) {
  if (const auto* scalar = std::get_if<Scalar>(&operand)) return fusestep::cast(*scalar, type);
  return call(fusestep::elementwise("cast"), {operand}, type_of(operand), type);
}

Operand GraphBuilder::clamp(const Operand& operand, const std::optional<Operand>& low,
                            const std::optional<Operand>& high) {
  if (!low && !high) return elementwise(fusestep::elementwise("set"), {operand});
  const Operand raised = low ? elementwise(fusestep::elementwise("clamp_min"), {operand, *low}) : operand;
  return high ? elementwise(fusestep::elementwise("clamp_max"), {raised, *high}) : raised;
}

TensorId GraphBuilder::reduce(std::string_view name, TensorId tensor,
                              const std::optional<std::vector<int>>& dims, bool keepdim,
                              std::optional<DataType> type) {
  const bool is_arithmetic = name == "sum" || name == "prod";
  const DataType result_type =
      type.value_or(is_arithmetic && !is_floating(graph_[tensor].type) ? DataType::Int : graph_[tensor].type);
  const auto as_type = [this](TensorId each, DataType wanted) {
    return graph_[each].type == wanted ? each : std::get<TensorId>(cast(each, wanted));
  };
  const int rank = rank_of(graph_, tensor);
  if (rank == 0) return std::get<TensorId>(cast(tensor, result_type));
  std::vector<int> reduced = dims ? distinct_dimensions(*dims, rank) : all_dimensions(rank);
  if (reduced.empty())
    throw refuse(fmt::format("{} needs at least one dimension", name), "leave out dims for all");
  std::ranges::sort(reduced);

  const std::string_view fold = name == "sum"    ? "add"
                                : name == "prod" ? "mul"
                                : name == "max"  ? "maximum"
                                                 : "minimum";
  const TensorId result = add({.kind = OpKind::Reduce,
                               .operands = {as_type(tensor, result_type)},
                               .dims = reduced,
                               .function = name == "welford" ? &kWelford : &fusestep::elementwise(fold),
                               .operand_type = computed_type(result_type),
                               .label = std::string(name)},
                              result_type);
  if (!keepdim) return result;
  std::vector<bool> is_new(rank);
  for (const int dim : reduced) is_new[dim] = true;
  return broadcast(result, is_new);
}

TensorId GraphBuilder::broadcast(TensorId tensor, const std::vector<bool>& is_new) {
  Op op{.kind = OpKind::Broadcast, .operands = {tensor}, .label = "broadcast"};
  for (int dim = 0; dim < length(is_new); ++dim) {
    if (!is_new[dim]) op.dims.push_back(dim);
    op.sizes.emplace_back(is_new[dim] ? 1 : -1);
  }
  if (length(op.dims) != rank_of(graph_, tensor)) {
    throw refuse(fmt::format("broadcast keeps {} dimensions of a tensor of rank {}", op.dims.size(),
                             rank_of(graph_, tensor)),
                 "give one False for each dimension of the tensor");
  }
  return add(std::move(op), graph_[tensor].type);
}

TensorId GraphBuilder::broadcast_in_dim(TensorId tensor, const std::vector<Scalar>& shape,
                                        const std::vector<int>& dims) {
  if (length(dims) != rank_of(graph_, tensor)) {
    throw refuse(fmt::format("broadcast_dims has {} entries for a tensor of rank {}", dims.size(),
                             rank_of(graph_, tensor)));
  }
  const std::vector<int> kept = distinct_dimensions(dims, length(shape));
  if (!std::ranges::is_sorted(kept))
    throw refuse(fmt::format("broadcast_dims {} must rise", dims), "permute first");
  return add({.kind = OpKind::Broadcast,
              .operands = {tensor},
              .dims = kept,
              .sizes = shape,
              .label = "broadcast_in_dim"},
             graph_[tensor].type);
}

TensorId GraphBuilder::expand(TensorId tensor, const std::vector<Scalar>& shape) {
  const int rank = rank_of(graph_, tensor);
  if (length(shape) != rank) {
    throw refuse(fmt::format("expand cannot change the rank from {} to {}", rank, shape.size()),
                 "use broadcast_in_dim");
  }
  return add({.kind = OpKind::Broadcast,
              .operands = {tensor},
              .dims = all_dimensions(rank),
              .sizes = shape,
              .label = "expand"},
             graph_[tensor].type);
}

TensorId GraphBuilder::squeeze(TensorId tensor, const std::vector<int>& dims, bool squeeze_expanded) {
  return add({.kind = OpKind::Squeeze,
              .operands = {tensor},
              .dims = distinct_dimensions(dims, rank_of(graph_, tensor)),
              .sizes = std::vector<Scalar>(squeeze_expanded ? 0 : dims.size(), 1),
              .label = "squeeze"},
             graph_[tensor].type);
}

TensorId GraphBuilder::permute(TensorId tensor, const std::vector<int>& dims) {
  return add({.kind = OpKind::Permute,
              .operands = {tensor},
              .dims = permutation(dims, rank_of(graph_, tensor)),
              .label = "permute"},
             graph_[tensor].type);
}

TensorId GraphBuilder::full(const std::vector<Scalar>& shape, const Operand& fill,
                            std::optional<DataType> type) {
  if (const auto* tensor = std::get_if<TensorId>(&fill); tensor != nullptr && rank_of(graph_, *tensor) > 0) {
    throw refuse(fmt::format("the fill value must be a scalar or a 0-d tensor, not a tensor of rank {}",
                             rank_of(graph_, *tensor)));
  }
  return add({.kind = OpKind::Full, .operands = {fill}, .sizes = shape, .label = "full"},
             type.value_or(type_of(fill)));
}

TensorId GraphBuilder::iota(const Scalar& count, const Scalar& start, const Scalar& step, DataType type) {
  if (type == DataType::Bool) throw refuse("iota cannot count in Bool");
  return add({.kind = OpKind::Iota,
              .operands = {fusestep::cast(start, type), fusestep::cast(step, type)},
              .sizes = {count},
              .label = "iota"},
             type);
}

TensorId GraphBuilder::segment_set(TensorId tensor) {
  const DataType type = graph_[tensor].type;
  return add({.kind = OpKind::SegmentSet, .operands = {tensor}, .operand_type = type, .label = "segment_set"},
             type);
}

TensorId GraphBuilder::stride_order(TensorId tensor, const std::vector<int>& order) {
  const TensorId copy = std::get<TensorId>(elementwise(fusestep::elementwise("set"), {tensor}));
  graph_.tensors[copy].op.label = "stride_order";
  if (!order.empty()) graph_.tensors[copy].layout.stride_order = permutation(order, rank_of(graph_, tensor));
  return copy;
}

Scalar GraphBuilder::size(TensorId tensor, int dim) {
  dim = dimension(dim, rank_of(graph_, tensor));
  const Scalar& size = graph_[dimensions(graph_, tensor)[dim]].size();
  if (size.is_constant() || graph_[tensor].is_input()) return size;
  return Scalar::symbol({Symbol::Kind::TensorSize, tensor.index, dim});
}

std::vector<Scalar> GraphBuilder::shape(TensorId tensor) {
  std::vector<Scalar> sizes;
  for (int dim = 0; dim < rank_of(graph_, tensor); ++dim) sizes.push_back(size(tensor, dim));
  return sizes;
}

void GraphBuilder::add_output(const Operand& operand, const std::vector<int>& stride_order) {
  const auto* given = std::get_if<TensorId>(&operand);
  const TensorId tensor = given != nullptr ? *given : full({}, operand, std::nullopt);
  GraphOutput output{.tensor = tensor, .position = position_};
  if (!stride_order.empty()) {
    output.stride_order = permutation(stride_order, rank_of(graph_, tensor));
  } else if (!graph_[tensor].is_input()) {
    output.stride_order = graph_[tensor].layout.stride_order;
  }
  graph_.outputs.push_back(std::move(output));
}

void GraphBuilder::add_output_over(const Operand& operand, TensorId target) {
  if (!graph_[target].is_input()) throw refuse("an output can only be written over an input of the fusion");
  if (std::ranges::count(graph_.outputs, target, &GraphOutput::alias) > 0)
    throw refuse("another output is already written over this input");
  if (type_of(operand) != graph_[target].type) {
    throw refuse(fmt::format("an output of dtype {} cannot be written over an input of dtype {}",
                             name_of(type_of(operand)), name_of(graph_[target].type)),
                 "cast it to the input's dtype");
  }
  const auto* given = std::get_if<TensorId>(&operand);
  const TensorId tensor = given != nullptr ? *given : full({}, operand, std::nullopt);
  if (rank_of(graph_, tensor) != rank_of(graph_, target)) {
    throw refuse(fmt::format("an output of rank {} cannot be written over an input of rank {}",
                             rank_of(graph_, tensor), rank_of(graph_, target)),
                 "the two must have the same shape");
  }
  graph_.outputs.push_back({.tensor = tensor, .position = position_, .alias = target});
}

void GraphBuilder::name(const Operand& operand, const std::string& name) {
  std::string* slot = nullptr;
  if (const auto* tensor = std::get_if<TensorId>(&operand)) {
    slot = &graph_.tensors[*tensor].name;
  } else if (const Symbol* symbol = std::get<Scalar>(operand).as_symbol();
             symbol != nullptr && symbol->kind == Symbol::Kind::Argument) {
    slot = &graph_.inputs[symbol->owner].name;
  }
  if (slot != nullptr && slot->empty()) *slot = name;
}

Graph GraphBuilder::finish() const { return with_unique_names(graph_); }

}  // namespace fusestep
