#include "engine/lower/indexing.h"

#include <algorithm>
#include <ranges>

#include "engine/support/containers.h"

namespace fusestep {
namespace {

void add(std::vector<Condition>& conditions, const std::optional<Condition>& condition) {
  if (condition) add_once(conditions, *condition);
}

void add_bound(Position& position, const IterDomain& axis, const std::optional<Condition>& condition) {
  add(position.bounds, condition);
  if (axis.is_reduction()) add(position.bounds_of_term, condition);
}

void add_is_zero(std::vector<Condition>& conditions, const Index& index) {
  if (index != 0) add_once(conditions, Condition{index, Condition::Relation::Equal, 0});
}

}  // namespace

Position Indexer::locate(TensorId tensor, const std::vector<Index>& loops) {
  Position position;
  bool inside_reduction = false;
  for (int depth = 0; depth < length(loops); ++depth) {
    const LoopAxis loop = graph_[tensor].loop[depth];
    inside_reduction |= graph_[loop.axis].is_reduction();
    position.indices[loop.axis] = loops[depth];
    if (model_.is_parallel(loop)) {
      add_bound(position, graph_[loop.axis],
                algebra_.needed(algebra_.less(loops[depth], extent(loop.axis)), {tensor, loop.axis}));
    }
    if (graph_[loop.axis].is_broadcast() && !is_launch_index(loop.parallel)) {
      add_is_zero(position.first_repeat, loops[depth]);
      if (inside_reduction) add_is_zero(position.first_repeat_of_term, loops[depth]);
    }
  }
  std::vector<TransformId> transforms = history(graph_, tensor);
  std::erase_if(transforms, [&](TransformId id) { return graph_[graph_[id].outputs[0]].is_broadcast(); });
  for (const TransformId id : std::views::reverse(transforms)) run_backward(id, position);
  add_bounds(tensor, transforms, position);
  return position;
}

void Indexer::run_backward(TransformId id, Position& position) {
  const Transform& transform = graph_[id];
  const Index first = position.indices.at(transform.outputs[0]);
  std::vector<Index> inputs;
  if (transform.is_split()) {
    inputs = {
        algebra_.recombine(first * extent(transform.outputs[1]) + position.indices.at(transform.outputs[1]))};
  } else if (transform.kind == TransformKind::Merge) {
    auto [quotient, rest] = algebra_.divide(first, extent(transform.inputs[1]));
    inputs = {std::move(quotient), std::move(rest)};
  } else {
    inputs = {first - algebra_.signed_value(transform.left)};
  }
  for (int each = 0; each < length(inputs); ++each) {
    const AxisId axis = transform.inputs[each];
    position.indices[axis] = inputs[each];
    if (!graph_[axis].is_broadcast()) algebra_.name_after(inputs[each], axis);
    if (!graph_[axis].is_broadcast() || extent(axis) == 1) continue;
    add_is_zero(position.first_repeat, inputs[each]);
    if (graph_[transform.outputs[0]].is_reduction()) add_is_zero(position.first_repeat_of_term, inputs[each]);
  }
}

void Indexer::add_bounds(TensorId tensor, const std::vector<TransformId>& transforms, Position& position) {
  const std::vector<TransformId> of_op = transforms_leading_to(graph_, graph_[tensor].logical);
  std::vector<AxisId> implied;  // A split's outer axis is in range if its input is.
  for (const TransformId id : transforms) {
    const Transform& transform = graph_[id];
    const AxisId input = transform.inputs[0];
    const Index& index = position.indices.at(input);
    const Need need{tensor, input, id};
    const auto before_end = [&] { return algebra_.needed(algebra_.less(index, extent(input)), need); };
    if (transform.kind == TransformKind::Resize) {
      if (contains(of_op, id) && graph_[tensor].op.kind == OpKind::Slice) continue;
      std::vector<Condition>& conditions = contains(of_op, id) ? position.inside_operand : position.bounds;
      if (transform.left.integer().value_or(1) > 0)
        add(conditions, algebra_.needed(algebra_.not_negative(index), need));
      if (transform.right.integer().value_or(1) > 0) add(conditions, before_end());
    } else if (transform.is_split()) {
      const auto factor = transform.factor.integer();
      const bool divides = (transform.divisible && model_.sharing.extent(input) == graph_[input].extent) ||
                           (factor && algebra_.is_multiple(extent(input), *factor));
      if (divides && !contains(implied, input)) continue;
      if (!contains(implied, input)) add_bound(position, graph_[input], before_end());
      implied.push_back(transform.outputs[0]);
    }
  }
}

Index Indexer::global_offset(TensorId tensor, const std::vector<Index>& indices) {
  const std::vector<Scalar> strides = strides_of(graph_, tensor);
  Index offset;
  for (int dim = 0; dim < length(indices); ++dim)
    offset = offset + indices[dim] * algebra_.size(strides[dim]);
  Index simplified = algebra_.recombine(offset);
  // The flags say that the dimensions on both sides of an expanded one are contiguous, and in memory they
  // are. But a loop that merges all three does not step through memory evenly, so its divisions must stay.
  const auto is_expanded = [&](AxisId axis) { return graph_[axis].expanded_extent.has_value(); };
  if (simplified != offset && std::ranges::any_of(graph_[tensor].logical, is_expanded)) {
    for (const double share : {0.37, 0.71, 1.0}) {
      ensure(algebra_.sample(simplified, share) == algebra_.sample(offset, share),
             "a merge across an expanded dimension is not taken for contiguous");
    }
  }
  return simplified;
}

Team Indexer::team(const std::array<ParallelType, 3>& all, const std::vector<ParallelType>& members) {
  Team team;
  for (const ParallelType type : std::views::reverse(all)) {
    const bool is_member = contains(members, type);
    Index& index = is_member ? team.rank : team.number;
    Index& count = is_member ? team.size : team.teams;
    index = index * launch_extent(type) + launch_index(type);
    count = count * launch_extent(type);
  }
  return team;
}

Access Indexer::buffer_element(TensorId tensor, const std::map<AxisId, Index>& indices) {
  const Buffer& buffer = buffers_.at(tensor);
  // In global memory each block has a buffer of its own, as it would in shared memory.
  Index offset = graph_[tensor].memory == MemoryType::Global ? team(kBlockIndices, {}).number : 0;
  for (int each = 0; each < length(buffer.loops); ++each) {
    offset = offset * buffer.capacities[each] + indices.at(graph_[tensor].loop[buffer.loops[each]].axis);
  }
  return {tensor, algebra_.recombine(offset)};
}

Access Indexer::own_element(TensorId tensor, const Position& position) {
  if (buffers_.contains(tensor)) return buffer_element(tensor, position.indices);
  std::vector<Index> indices;
  for (const AxisId axis : dimensions(graph_, tensor))
    indices.push_back(graph_[axis].is_broadcast() ? 0 : position.indices.at(axis));
  return {tensor, global_offset(tensor, indices)};
}

std::vector<Index> Indexer::run_forward(const Transform& transform, const std::vector<Index>& inputs) {
  if (transform.kind == TransformKind::Merge)
    return {algebra_.recombine(inputs[0] * extent(transform.inputs[1]) + inputs[1])};
  if (transform.kind == TransformKind::Resize) return {inputs[0] + algebra_.signed_value(transform.left)};
  auto [outer, inner] = algebra_.divide(inputs[0], extent(transform.outputs[1]));
  return {std::move(outer), std::move(inner)};
}

Access Indexer::operand_element(TensorId consumer, int slot, const Position& position) {
  const TensorId producer = std::get<TensorId>(graph_[consumer].op.operands[slot]);
  if (graph_[producer].memory != MemoryType::Global && buffers_.at(producer).loops.empty())
    return {producer, 0};
  std::map<AxisId, Index> indices;  // An axis that is missing, a broadcast above all, is read at 0.
  for (const auto& [theirs, ours] : root_map(graph_, consumer, slot)) {
    if (!graph_[theirs].is_broadcast()) indices[theirs] = position.indices.at(ours);
  }
  if (graph_[producer].is_input()) {
    std::vector<Index> logical;
    for (const AxisId axis : dimensions(graph_, producer)) logical.push_back(indices[axis]);
    return {producer, global_offset(producer, logical)};
  }
  for (const TransformId id :
       transforms_leading_to(graph_, loop_axes(graph_[producer]), graph_[producer].logical)) {
    const Transform& transform = graph_[id];
    if (graph_[transform.outputs[0]].kind != AxisKind::Iteration) continue;
    std::vector<Index> outputs;
    if (model_.coinciding(consumer, slot, transform.outputs[0]).valid()) {
      for (const AxisId output : transform.outputs)
        outputs.push_back(position.indices.at(model_.coinciding(consumer, slot, output)));
    } else {
      std::vector<Index> inputs;
      for (const AxisId input : transform.inputs) inputs.push_back(indices[input]);
      outputs = run_forward(transform, inputs);
    }
    for (int each = 0; each < length(outputs); ++each) indices[transform.outputs[each]] = outputs[each];
  }
  for (const LoopAxis loop : graph_[producer].loop) indices.try_emplace(loop.axis);
  return buffer_element(producer, indices);
}

}  // namespace fusestep
