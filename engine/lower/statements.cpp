#include "engine/lower/statements.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/ir/printer.h"
#include "engine/support/containers.h"
#include "engine/transform/caches.h"

namespace fusestep {
namespace {

constexpr int kWidestAccess = 16;

void append(std::vector<Condition>& conditions, const std::vector<Condition>& more) {
  for (const Condition& condition : more) add_once(conditions, condition);
}

/// The terms that are multiples of `atom`, divided by it.
Index stride_along(const Index& index, AtomId atom) {
  Index stride;
  for (Term term : index.terms) {
    if (std::erase(term.atoms, atom) == 1) stride = stride + Index(term);
  }
  return stride;
}

}  // namespace

Statement StatementMaker::compute(TensorId tensor, const std::vector<Index>& loops) {
  const Position position = indexer_.locate(tensor, loops);
  Statement statement{.target = indexer_.own_element(tensor, position), .conditions = position.bounds};
  add_sources(statement, position);
  for (const AxisId axis : graph_[tensor].logical) {
    // No loop runs over an expanded axis, so none would notice that it is empty.
    const std::optional<Scalar>& size = graph_[axis].expanded_extent;
    if (size && sizes_.at_most(*size, 0, "an empty tensor is not computed"))
      statement.conditions.push_back({0, Condition::Relation::Less, algebra_.size(*size)});
  }
  if (graph_[tensor].op.kind == OpKind::Reduce) {
    statement.kind = Statement::Kind::Accumulate;
    statement.needs_conditions = true;  // Loading zeros would not do: exp(0) is 1.
    append(statement.conditions, position.first_repeat_of_term);
  }
  if (graph_[tensor].memory != MemoryType::Local) add_one_writer(statement, position);
  statement.needs_conditions |= !is_harmless_anywhere(statement.target);
  for (const Source& source : statement.sources) {
    if (const auto* access = std::get_if<Access>(&source.value))
      statement.needs_conditions |= !is_harmless_anywhere(*access);
  }
  return statement;
}

bool StatementMaker::is_harmless_anywhere(const Access& access) const {
  if (graph_[access.tensor].memory != MemoryType::Local) return false;
  const Buffer& buffer = kernel_.buffers.at(access.tensor);
  const Interval range = algebra_.range(access.offset);
  return range.low >= 0 && range.high < static_cast<double>(buffer.elements);
}

void StatementMaker::add_sources(Statement& statement, const Position& position) {
  const TensorId tensor = statement.target.tensor;
  const Op& op = graph_[tensor].op;
  const auto index_along = [&](int dim) {
    const AxisId axis = graph_[tensor].root[dim];
    return graph_[axis].is_broadcast() ? 0 : position.indices.at(axis);
  };
  for (int slot = 0; slot < length(op.operands); ++slot) {
    if (const auto* scalar = std::get_if<Scalar>(&op.operands[slot])) {
      statement.sources.push_back({*scalar});
    } else {
      statement.sources.push_back({indexer_.operand_element(tensor, slot, position)});
    }
    if ((op.kind == OpKind::Cat || op.kind == OpKind::Vector) && slot + 1 < length(op.operands)) {
      const auto before_end = op.kind == OpKind::Cat
                                  ? algebra_.less(index_along(op.dims[0]), algebra_.size(op.sizes[slot]))
                                  : algebra_.less(index_along(0), slot + 1);
      if (before_end) statement.sources.back().when = {*before_end};
    }
  }
  if (op.operands.empty()) statement.sources.push_back({Scalar(0)});  // A vector of no elements.
  if (op.kind == OpKind::Iota) statement.sources.push_back({index_along(0)});
  if (op.kind == OpKind::Pad) statement.sources[0].when = position.inside_operand;
  if (op.kind == OpKind::Gather) add_lookup(statement, position);
}

void StatementMaker::add_lookup(Statement& statement, const Position& position) {
  const Tensor& tensor = graph_[statement.target.tensor];
  const TensorId table = std::get<TensorId>(tensor.op.operands[0]);
  if (!graph_[table].is_input()) {
    throw unsupported(fmt::format("{} looks up elements of {}, which must be an input of the kernel",
                                  tensor.name, graph_[table].name),
                      tensor.position, "leave this fusion to the automatic schedulers, which cut it there");
  }
  const int looked_up = tensor.op.dims[0];
  std::vector<Index> indices(graph_[table].logical.size());
  for (int dim = 0; dim < length(indices); ++dim) {
    if (dim != looked_up && !graph_[tensor.root[dim]].is_broadcast())
      indices[dim] = position.indices.at(tensor.root[dim]);
  }
  statement.sources[0].value = Access{table, indexer_.global_offset(table, indices)};
  statement.extent = algebra_.size(strides_of(graph_, table)[looked_up]);
}

bool StatementMaker::spreads_over(TensorId tensor, ParallelType type) const {
  return std::ranges::any_of(
      graph_[tensor].loop, [&](LoopAxis loop) { return loop.parallel == type && model_.is_parallel(loop); });
}

std::vector<ParallelType> StatementMaker::idle_threads(TensorId tensor) const {
  std::vector<ParallelType> idle;
  for (const ParallelType type : kThreadIndices) {
    if (!spreads_over(tensor, type) && kernel_.launch.block.at(index_of(kThreadIndices, type)) > 1)
      idle.push_back(type);
  }
  return idle;
}

void StatementMaker::add_one_writer(Statement& statement, const Position& position) {
  const TensorId tensor = statement.target.tensor;
  const auto require = [&](ParallelType type, const Index& value) {
    if (indexer_.launch_extent(type) != 1)
      statement.conditions.push_back({indexer_.launch_index(type), Condition::Relation::Equal, value});
  };
  for (const ParallelType type : idle_threads(tensor)) require(type, 0);
  if (kernel_.buffers.contains(tensor)) return;
  for (const ParallelType type : kBlockIndices) {
    if (!spreads_over(tensor, type))
      require(type, contains(last_block_only_[tensor], type) ? indexer_.launch_extent(type) - 1 : 0);
  }
  append(statement.conditions, position.first_repeat);
}

Statement StatementMaker::vectorize(Statement copy, AxisId axis, const Index& lane) {
  const Tensor& tensor = graph_[copy.target.tensor];
  const auto refuse = [&](const std::string& why, const std::string& hint) {
    return bad_input(fmt::format("cannot vectorize {} of {}: {}", axis_text(graph_, axis), tensor.name, why),
                     tensor.position, hint);
  };
  if (!is_copy(graph_, copy.target.tensor)) {
    throw refuse(fmt::format("only a copy can be one wide access, and this is {}", tensor.op.label),
                 "vectorize a copy made by cache_after or cache_before");
  }
  const std::int64_t width = model_.sharing.extent(axis).integer().value_or(0);
  const int bytes = size_in_bytes(tensor.type);
  if (!std::has_single_bit(static_cast<std::uint64_t>(width)) || width > kWidestAccess / bytes) {
    throw refuse(
        fmt::format("a vector is a constant power of two of elements, and at most {} bytes", kWidestAccess),
        fmt::format("split off an inner axis of {} or fewer, and vectorize that", kWidestAccess / bytes));
  }
  const AtomId variable = lane.terms.at(0).atoms.at(0);
  const Atoms& atoms = algebra_.atoms();
  for (const Condition& condition : copy.conditions) {
    if (!atoms.depends_on(condition.left, variable)) continue;
    throw refuse(fmt::format("the vector width {} does not divide the extent that it is split from, so the "
                             "last vector would reach past the end",
                             width),
                 "use a width that divides that extent, or merge contiguous dimensions first");
  }
  for (Access* access : {&copy.target, &std::get<Access>(copy.sources[0].value)}) {
    const Tensor& stored = graph_[access->tensor];
    const Index stride = stride_along(access->offset, variable);
    access->offset = access->offset - stride * lane;
    const bool is_local = stored.memory == MemoryType::Local;
    if (atoms.depends_on(access->offset, variable) || (!is_local && stride != 1)) {
      throw refuse(fmt::format("the lanes of the vector are not known to be adjacent in {}", stored.name),
                   "vectorize the innermost dimension in memory, which must be declared contiguous");
    }
    if (is_local) {
      copy.lane_stride = stride;
      continue;
    }
    const bool starts_aligned =
        stored.op.argument < 0 ||
        sizes_.is_multiple(Scalar::symbol({Symbol::Kind::Offset, stored.op.argument, 0, stored.name}), width,
                           "accesses are vectorized");
    if (!starts_aligned || !algebra_.is_multiple(access->offset, width)) {
      throw refuse(
          fmt::format("not every vector of {} starts at a multiple of {} elements, because of its {}",
                      stored.name, width, starts_aligned ? "strides" : "storage offset"),
          "use a narrower vector");
    }
  }
  copy.kind = Statement::Kind::VectorCopy;
  copy.extent = width;
  return copy;
}

}  // namespace fusestep
