#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/ir/builder.h"

/// The pieces from which an op of a script is put together out of the few kinds of op that a Graph has.
namespace fusestep::composite {

inline DataType type_of(const GraphBuilder& builder, TensorId tensor) { return builder.graph()[tensor].type; }
inline int rank(const GraphBuilder& builder, TensorId tensor) { return rank_of(builder.graph(), tensor); }
inline Scalar real(double value) { return Scalar::constant(value, DataType::Double); }

/// An elementwise function of operands among which there is a tensor.
TensorId call(GraphBuilder& builder, std::string_view function, std::vector<Operand> operands);

/// The same of scalars alone.
Scalar compute(GraphBuilder& builder, std::string_view function, const std::vector<Scalar>& operands);

/// Casts only if the type differs.
TensorId as_type(GraphBuilder& builder, TensorId tensor, DataType type);

/// Refuses a tensor of another kind; `role` names it, as in "the index of gather".
void require_kind(const GraphBuilder& builder, TensorId tensor, TypeKind kind, std::string_view role);

/// That two sizes agree. `complaint` is as in `Requirement`, and must read well with its values either way.
std::vector<Requirement> same_size(const Scalar& left, const Scalar& right, std::string_view complaint);

/// Whether the dimension is known to have size 1 and to stretch.
bool stretches(const GraphBuilder& builder, TensorId tensor, int dim);

/// The tensor with new broadcast axes, which are at `new_dims` of the result.
TensorId unsqueeze(GraphBuilder& builder, TensorId tensor, const std::vector<int>& new_dims);

/// A 1-d tensor along `dim` of a tensor whose other dimensions are broadcasts.
TensorId lay_along(GraphBuilder& builder, TensorId vector, int dim, int rank);

/// 0, step, 2 x step and so on, laid along `dim`.
TensorId count_along(GraphBuilder& builder, int dim, int rank, const Scalar& count,
                     std::vector<Requirement> requirements = {}, const Scalar& step = 1);

/// The elements of `table` along `dim` at `indices`, which are first expanded to `shape`.
TensorId look_up(GraphBuilder& builder, TensorId table, TensorId indices, int dim,
                 const std::vector<Scalar>& shape, std::string label,
                 std::vector<Requirement> requirements = {});

}  // namespace fusestep::composite
