#include "engine/lower/statements.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/ir/kernel_limits.h"
#include "engine/ir/printer.h"
#include "engine/lower/rows.h"
#include "engine/lower/teamwork.h"
#include "engine/support/containers.h"
#include "engine/transform/caches.h"

namespace fusestep {
namespace {

void append(std::vector<Condition>& conditions, const std::vector<Condition>& more) {
  for (const Condition& condition : more) add_once(conditions, condition);
}

/// The terms that are multiples of `atom`, divided by it.
Index stride_along(const Index& index, AtomId atom) {
  Index stride;
  for (Term term : index.terms()) {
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
    append(statement.conditions, position.first_repeat_of_term);
    statement.needed = position.bounds_of_term;  // Loading zeros would not do: exp(0) is 1.
    append(statement.needed, position.first_repeat_of_term);
  }
  if (graph_[tensor].memory == MemoryType::Shared && tests_a_thread(position.bounds))
    leaves_threads_out_.insert(tensor);
  if (graph_[tensor].memory != MemoryType::Local) add_one_writer(statement, position);
  for (const GraphOutput& output : in_place_outputs()) {
    if (contains(producers(graph_[tensor]), output.alias)) add_one_reader(statement, position, output.tensor);
  }
  const bool reads_harmlessly = std::ranges::all_of(statement.sources, [&](const Source& source) {
    const auto* access = std::get_if<Access>(&source.value);
    return access == nullptr || is_harmless_anywhere(*access);
  });
  if (reads_harmlessly && can_fill(statement.target)) {
    // Writing a whole tile, past the tensor's edge too, spares its readers their tests.
    statement.conditions.clear();
    filled_.insert(tensor);
  } else if (!reads_harmlessly || !is_harmless_anywhere(statement.target)) {
    statement.needed = statement.conditions;
  }
  return statement;
}

bool StatementMaker::tests_a_thread(const std::vector<Condition>& conditions) {
  for (const ParallelType type : kThreadIndices) {
    const Index thread = indexer_.launch_index(type);
    if (thread == 0) continue;
    const auto tests_it = [&](const Condition& each) {
      return algebra_.atoms().depends_on(each.left, thread.terms()[0].atoms[0]);
    };
    if (std::ranges::any_of(conditions, tests_it)) return true;
  }
  return false;
}

const std::vector<GraphOutput>& StatementMaker::in_place_outputs() {
  if (!in_place_outputs_) {
    std::ranges::copy_if(graph_.outputs, std::back_inserter(in_place_outputs_.emplace()),
                         [](const GraphOutput& output) { return output.alias.valid(); });
  }
  return *in_place_outputs_;
}

Statement StatementMaker::row(TensorId tensor, const std::vector<Index>& loops) {
  const Op& op = graph_[tensor].op;
  const std::vector<AxisId> along = axes_of_row(graph_, tensor);
  std::vector<ParallelType> members;
  for (const LoopAxis loop : graph_[tensor].loop) {
    if (contains(along, loop.axis) && model_.is_parallel(loop)) members.push_back(loop.parallel);
  }
  const Position position = indexer_.locate(tensor, loops);
  Statement row{.kind = Statement::Kind::Row,
                .target = {tensor},
                .conditions = position.bounds,
                .extent = algebra_.size(graph_[along[0]].extent),
                .threads = indexer_.team(kThreadIndices, members),
                .blocks = indexer_.team(kBlockIndices, {})};
  std::erase(row.conditions, Condition{0, Condition::Relation::Less, row.extent});
  add_one_writer(row, position);

  // Even a row of one element has a variable, since a scatter may write to it several times.
  const Index variable = algebra_.loop_variable(along[0], row.extent == 1 ? 2 : row.extent);
  row.variable = variable.terms().at(0).atoms.at(0);
  std::vector<Index> indices;
  for (const AxisId axis : graph_[tensor].root)
    indices.push_back(graph_[axis].is_broadcast() ? 0 : position.indices.at(axis));
  indices[op.dims[0]] = variable;
  const auto element = [&](TensorId of) {
    const std::vector<Index> own(indices.begin(), indices.begin() + rank_of(graph_, of));
    return Access{of, indexer_.global_offset(of, own)};
  };
  row.target = element(tensor);
  for (const Operand& operand : op.operands) {
    const auto* scalar = std::get_if<Scalar>(&operand);
    row.sources.push_back(scalar != nullptr ? Source{*scalar} : Source{element(std::get<TensorId>(operand))});
  }
  row.sources[0].when = std::exchange(row.conditions, {});  // Every thread must reach the barriers.
  if (op.kind == OpKind::Scatter) add_writes(row, indices);
  row.teamwork = plan_row(kernel_, row, algebra_.atoms(), sizes_, shared_limit_);
  return row;
}

// The index may be smaller than the result in the other dimensions; rows beyond it are only copied.
void StatementMaker::add_writes(Statement& scatter, const std::vector<Index>& indices) {
  const Op& op = graph_[scatter.target.tensor].op;
  const std::vector<Scalar> shape = shape_of(graph_, std::get<TensorId>(op.operands[1]));
  const std::vector<Scalar> whole = shape_of(graph_, scatter.target.tensor);
  Source writes{algebra_.size(shape[op.dims[0]])};
  for (int dim = 0; dim < length(shape); ++dim) {
    if (dim == op.dims[0] || shape[dim] == whole[dim]) continue;
    if (const auto inside = algebra_.less(indices[dim], algebra_.size(shape[dim])))
      writes.when.push_back(*inside);
  }
  scatter.sources.push_back(std::move(writes));
}

bool StatementMaker::is_in_buffer(const Access& access) const {
  const Interval range = algebra_.range(access.offset);
  return range.low >= 0 && range.high < static_cast<double>(kernel_.buffers.at(access.tensor).elements);
}

bool StatementMaker::is_harmless_anywhere(const Access& access) const {
  return (graph_[access.tensor].memory == MemoryType::Local || filled_.contains(access.tensor)) &&
         is_in_buffer(access);
}

// The loops must pass each element of the buffer once, each in one thread.
bool StatementMaker::can_fill(const Access& target) const {
  const Tensor& tensor = graph_[target.tensor];
  if (tensor.memory != MemoryType::Shared || !idle_threads(target.tensor).empty()) return false;
  return std::ranges::all_of(kernel_.buffers.at(target.tensor).loops, [&](int index) {
    const LoopAxis loop = tensor.loop[index];
    const std::int64_t steps = model_.sharing.extent(loop.axis).integer().value_or(0);
    return is_thread_index(loop.parallel) ? indexer_.launch_extent(loop.parallel) == steps : steps > 0;
  });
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

void StatementMaker::require_writer(Statement& statement, TensorId stored, ParallelType type) {
  const Index extent = indexer_.launch_extent(type);
  if (extent == 1) return;
  const bool is_last = contains(last_block_only_[stored], type) && !spreads_over(stored, type);
  add_once(statement.conditions,
           Condition{indexer_.launch_index(type), Condition::Relation::Equal, is_last ? extent - 1 : 0});
}

void StatementMaker::add_one_writer(Statement& statement, const Position& position) {
  const TensorId tensor = statement.target.tensor;
  for (const ParallelType type : idle_threads(tensor)) require_writer(statement, tensor, type);
  if (kernel_.buffers.contains(tensor)) return;
  for (const ParallelType type : kBlockIndices) {
    if (!spreads_over(tensor, type)) require_writer(statement, tensor, type);
  }
  append(statement.conditions, position.first_repeat);
}

// Other threads would throw away what they make of the old value, but their load would race with the store.
void StatementMaker::add_one_reader(Statement& statement, const Position& position, TensorId stored) {
  const Dataflow flow(graph_);
  std::set<TensorId> users = {statement.target.tensor};
  std::set<ParallelType> sharing_the_work;
  for (const TensorId tensor : flow.order) {
    if (!users.contains(tensor)) continue;
    users.insert(flow.consumers[tensor].begin(), flow.consumers[tensor].end());
    for (const LoopAxis loop : graph_[tensor].loop) {
      if (model_.is_parallel(loop) && !graph_[loop.axis].is_broadcast())
        sharing_the_work.insert(loop.parallel);
    }
  }
  for (const auto& types : {kThreadIndices, kBlockIndices}) {
    for (const ParallelType type : types) {
      if (!sharing_the_work.contains(type)) require_writer(statement, stored, type);
    }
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
  const AtomId variable = lane.terms().at(0).atoms.at(0);
  const Atoms& atoms = algebra_.atoms();
  const auto tests_lane = [&](const Condition& each) { return atoms.depends_on(each.left, variable); };
  std::erase_if(copy.conditions, tests_lane);
  if (std::ranges::any_of(copy.needed, tests_lane)) {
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
