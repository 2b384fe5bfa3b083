#include "engine/ir/composite.h"

#include <fmt/format.h>

namespace fusestep::composite {

TensorId call(GraphBuilder& builder, std::string_view function, std::vector<Operand> operands) {
  return std::get<TensorId>(builder.elementwise(elementwise(function), std::move(operands)));
}

Scalar compute(GraphBuilder& builder, std::string_view function, const std::vector<Scalar>& operands) {
  return std::get<Scalar>(builder.elementwise(elementwise(function), {operands.begin(), operands.end()}));
}

TensorId as_type(GraphBuilder& builder, TensorId tensor, DataType type) {
  return type_of(builder, tensor) == type ? tensor : std::get<TensorId>(builder.cast(tensor, type));
}

void require_kind(const GraphBuilder& builder, TensorId tensor, TypeKind kind, std::string_view role) {
  if (kind_of(type_of(builder, tensor)) == kind) return;
  const bool wants_floats = kind == TypeKind::Floating;
  throw builder.refuse(fmt::format("{} must hold {}, not {}", role, wants_floats ? "floats" : "integers",
                                   name_of(type_of(builder, tensor))),
                       wants_floats ? "cast it to DataType.Float" : "cast it to DataType.Int");
}

std::vector<Requirement> same_size(const Scalar& left, const Scalar& right, std::string_view complaint) {
  if (left == right) return {};
  return {{left, right, complaint}, {right, left, complaint}};
}

bool stretches(const GraphBuilder& builder, TensorId tensor, int dim) {
  const Graph& graph = builder.graph();
  const AxisId axis = dimensions(graph, tensor)[dim];
  return is_single_element(graph, tensor, axis) || (graph[axis].is_broadcast() && graph[axis].size() == 1);
}

TensorId unsqueeze(GraphBuilder& builder, TensorId tensor, const std::vector<int>& new_dims) {
  if (new_dims.empty()) return tensor;
  std::vector<bool> is_new(rank(builder, tensor) + new_dims.size());
  for (const int dim : new_dims) is_new[dim] = true;
  return builder.broadcast(tensor, is_new);
}

TensorId lay_along(GraphBuilder& builder, TensorId vector, int dim, int rank) {
  std::vector<bool> is_new(rank, true);
  is_new[dim] = false;
  return rank == 1 ? vector : builder.broadcast(vector, is_new);
}

TensorId count_along(GraphBuilder& builder, int dim, int rank, const Scalar& count,
                     std::vector<Requirement> requirements, const Scalar& step) {
  const TensorId ramp = builder.add({.kind = OpKind::Iota,
                                     .operands = {Scalar(0), step},
                                     .sizes = {count},
                                     .label = "iota",
                                     .requirements = std::move(requirements)},
                                    DataType::Int);
  return lay_along(builder, ramp, dim, rank);
}

TensorId look_up(GraphBuilder& builder, TensorId table, TensorId indices, int dim,
                 const std::vector<Scalar>& shape, std::string label, std::vector<Requirement> requirements) {
  const bool has_shape = builder.shape(indices) == shape;
  return builder.add({.kind = OpKind::Gather,
                      .operands = {table, has_shape ? indices : builder.expand(indices, shape)},
                      .dims = {dim},
                      .label = std::move(label),
                      .requirements = std::move(requirements)},
                     type_of(builder, table));
}

}  // namespace fusestep::composite
