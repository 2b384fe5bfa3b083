#include "engine/ir/index_ops.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "engine/ir/composite.h"
#include "engine/support/containers.h"

namespace fusestep::index_ops {
namespace {

using namespace composite;

/// Checks an index of the tensor's own rank, and wraps `dim`.
int indexed_dimension(GraphBuilder& builder, TensorId tensor, TensorId index, int dim, std::string_view op) {
  require_kind(builder, index, TypeKind::Integer, fmt::format("the index of {}", op));
  if (rank(builder, index) != rank(builder, tensor)) {
    throw builder.refuse(fmt::format("{} needs an index of the tensor's rank, which is {}, not of rank {}",
                                     op, rank(builder, tensor), rank(builder, index)));
  }
  return builder.dimension(dim, rank(builder, tensor));
}

std::vector<Requirement> index_fits(GraphBuilder& builder, TensorId index, TensorId tensor, int indexed) {
  std::vector<Requirement> requirements;
  for (int dim = 0; dim < rank(builder, tensor); ++dim) {
    if (dim == indexed) continue;
    requirements.push_back({builder.size(index, dim), builder.size(tensor, dim),
                            "the index has size {0} in a dimension where the tensor has only size {1}"});
  }
  return requirements;
}

/// Whether only concretisation can tell if the dimension is a broadcast.
bool is_unsettled(const GraphBuilder& builder, TensorId tensor, int dim) {
  const Scalar size = shape_of(builder.graph(), tensor)[dim];
  return !size.is_constant() && (size.as_symbol() == nullptr || size.as_symbol()->kind != Symbol::Kind::Size);
}

/// The size of `tensor`, or `other` where that dimension stretches.
Scalar stretched(GraphBuilder& builder, TensorId tensor, int dim, const Scalar& other) {
  const Scalar own = builder.size(tensor, dim);
  if (is_unsettled(builder, tensor, dim)) return fusestep::select(compare(own, "eq", 1), other, own);
  return stretches(builder, tensor, dim) ? other : own;
}

TensorId as_list(GraphBuilder& builder, TensorId index) {
  const int count = rank(builder, index);
  if (count == 0) return unsqueeze(builder, index, {0});
  std::vector<int> dropped;
  for (int dim = 0; dim < count && length(dropped) < count - 1; ++dim) {
    if (stretches(builder, index, dim)) dropped.push_back(dim);
  }
  if (length(dropped) < count - 1) {
    throw builder.refuse(fmt::format("index_select needs a 1-d index, not one of rank {}", count),
                         "use gather or embedding_fwd, or reshape the index");
  }
  return dropped.empty() ? index : builder.squeeze(index, dropped);
}

/// In Double, so that only the last cast rounds.
TensorId limit_norms(GraphBuilder& builder, TensorId rows, const Scalar& limit, const Scalar& order) {
  const TensorId wide = as_type(builder, rows, DataType::Double);
  const TensorId magnitudes = call(builder, "abs", {wide});
  const auto over_row = [&](std::string_view fold, TensorId terms) {
    return builder.reduce(fold, terms, std::vector{-1}, true);
  };
  const double known = order.is_constant() ? as_double(order.value()) : 1;
  if (!(known > 0)) throw builder.refuse(fmt::format("the norm_type must be positive, not {}", known));
  TensorId norm;
  if (std::isinf(known)) {
    norm = over_row("max", magnitudes);
  } else if (known == 2) {
    norm = call(builder, "sqrt", {over_row("sum", call(builder, "mul", {magnitudes, magnitudes}))});
  } else {
    norm = call(builder, "pow",
                {over_row("sum", call(builder, "pow", {magnitudes, order})),
                 compute(builder, "reciprocal", {cast(order, DataType::Double)})});
  }
  constexpr double kPyTorchMargin = 1e-7;
  const TensorId shrink = call(builder, "div", {limit, call(builder, "add", {norm, real(kPyTorchMargin)})});
  const TensorId factor = call(builder, "where", {call(builder, "gt", {norm, limit}), shrink, real(1)});
  return as_type(builder, call(builder, "mul", {wide, factor}), type_of(builder, rows));
}

}  // namespace

TensorId gather(GraphBuilder& builder, TensorId table, TensorId index, int dim) {
  dim = indexed_dimension(builder, table, index, dim, "gather");
  return look_up(builder, table, index, dim, builder.shape(index), "gather",
                 index_fits(builder, index, table, dim));
}

TensorId take_along_axis(GraphBuilder& builder, TensorId table, TensorId index, int dim) {
  dim = indexed_dimension(builder, table, index, dim, "take_along_axis");
  std::vector<Scalar> shape = builder.shape(index);
  std::vector<Requirement> requirements;
  for (int other = 0; other < length(shape); ++other) {
    if (other == dim) continue;
    shape[other] = stretched(builder, index, other, builder.size(table, other));
    for (const Requirement& each : same_size(shape[other], stretched(builder, table, other, shape[other]),
                                             "take_along_axis cannot combine sizes {0} and {1}"))
      requirements.push_back(each);
  }
  return look_up(builder, table, index, dim, shape, "take_along_axis", std::move(requirements));
}

TensorId index_select(GraphBuilder& builder, TensorId table, TensorId index, int dim) {
  require_kind(builder, index, TypeKind::Integer, "the index of index_select");
  std::vector<Scalar> shape = builder.shape(table);
  dim = builder.dimension(dim, length(shape));
  const TensorId list = as_list(builder, index);
  shape[dim] = builder.size(list, 0);
  return look_up(builder, table, lay_along(builder, list, dim, length(shape)), dim, shape, "index_select");
}

TensorId select(GraphBuilder& builder, TensorId table, const Operand& index, int dim) {
  std::vector<Scalar> shape = builder.shape(table);
  dim = builder.dimension(dim, length(shape));
  const Scalar size = std::exchange(shape[dim], 1);
  std::vector<Requirement> requirements;
  Operand place = index;
  if (const auto* scalar = std::get_if<Scalar>(&index)) {
    if (kind_of(scalar->type()) != TypeKind::Integer)
      throw builder.refuse(fmt::format("select needs an integer index, not {}", name_of(scalar->type())));
    const Scalar given = cast(*scalar, DataType::Int);
    requirements = {{given, size - 1, "select is given the index {0}, but the last one is {1}"},
                    {0 - size, given, "select is given the index {1}, but the first one is {0}"}};
    place = builder.full({}, fusestep::select(compare(given, "lt", 0), given + size, given), DataType::Int);
  }
  const TensorId single = std::get<TensorId>(place);
  require_kind(builder, single, TypeKind::Integer, "the index of select");
  if (rank(builder, single) != 0)
    throw builder.refuse("select needs a scalar index", "for a list of indices, use index_select");
  const TensorId spread = builder.broadcast_in_dim(single, shape, {});
  return builder.squeeze(
      look_up(builder, table, spread, dim, builder.shape(spread), "select", std::move(requirements)), {dim});
}

TensorId embedding(GraphBuilder& builder, TensorId index, TensorId weight, const EmbeddingOptions& options) {
  require_kind(builder, index, TypeKind::Integer, "the input of embedding_fwd");
  if (rank(builder, weight) != 2) {
    throw builder.refuse(
        fmt::format("the weight of embedding_fwd must have rank 2, not {}", rank(builder, weight)));
  }
  if (rank(builder, index) == 0)
    return builder.squeeze(embedding(builder, unsqueeze(builder, index, {0}), weight, options), {0});
  std::vector<Requirement> requirements;
  if (options.padding_index) {
    const Scalar padding = cast(*options.padding_index, DataType::Int);
    const Scalar count = builder.size(weight, 0);
    requirements = {{padding, count - 1, "padding_idx is {0}, but the last row is {1}"},
                    {0 - count, padding, "padding_idx is {1}, but the first row is {0}"}};
  }
  // A lookup pairs the table's dimensions with its own first ones, so the row lies second and then moves.
  std::vector<Scalar> shape = builder.shape(index);
  shape.insert(shape.begin() + 1, builder.size(weight, 1));
  TensorId rows = look_up(builder, weight, unsqueeze(builder, index, {1}), 0, shape, "embedding",
                          std::move(requirements));
  if (length(shape) > 2) {
    std::vector<int> order(shape.size());
    std::iota(order.begin() + 1, order.end(), 2);
    order.back() = 1;
    rows = builder.permute(rows, order);
  }
  if (!options.max_norm) return rows;
  require_kind(builder, weight, TypeKind::Floating, "a weight with a max_norm");
  return limit_norms(builder, rows, *options.max_norm, options.norm_type.value_or(2));
}

TensorId scatter(GraphBuilder& builder, TensorId tensor, TensorId index, const Operand& source, int dim) {
  dim = indexed_dimension(builder, tensor, index, dim, "scatter");
  const DataType type = type_of(builder, tensor);
  Op op{.kind = OpKind::Scatter,
        .operands = {tensor, index},
        .dims = {dim},
        .operand_type = type,
        .label = "scatter",
        .requirements = index_fits(builder, index, tensor, dim)};
  if (const auto* scalar = std::get_if<Scalar>(&source)) {
    op.operands.emplace_back(cast(*scalar, type));
    return builder.add(std::move(op), type);
  }
  TensorId values = as_type(builder, std::get<TensorId>(source), type);
  if (rank(builder, values) == 0) values = builder.broadcast_in_dim(values, builder.shape(index), {});
  if (rank(builder, values) != rank(builder, index)) {
    throw builder.refuse(fmt::format("scatter needs a src of the index's rank, which is {}, not of rank {}",
                                     rank(builder, index), rank(builder, values)));
  }
  for (int each = 0; each < rank(builder, index); ++each) {
    op.requirements.push_back({builder.size(index, each), builder.size(values, each),
                               "the index has size {0} in a dimension where src has only size {1}"});
  }
  op.operands.emplace_back(values);
  return builder.add(std::move(op), type);
}

TensorId triu(GraphBuilder& builder, TensorId tensor, const Scalar& diagonal) {
  const int count = rank(builder, tensor);
  if (count < 2) throw builder.refuse(fmt::format("triu needs a tensor of rank 2 or more, not {}", count));
  if (is_floating(diagonal.type())) throw builder.refuse("the diagonal of triu must be an integer");
  const auto place = [&](int dim) { return count_along(builder, dim, count, builder.size(tensor, dim)); };
  const TensorId above = call(builder, "sub", {place(count - 1), place(count - 2)});
  return call(builder, "where",
              {call(builder, "ge", {above, diagonal}), tensor, cast(0, type_of(builder, tensor))});
}

}  // namespace fusestep::index_ops
