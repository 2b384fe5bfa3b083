#include "engine/transform/primitives.h"

#include <fmt/format.h>

#include "engine/ir/printer.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"
#include "engine/transform/axis_classes.h"

namespace fusestep {
namespace {

std::string axis_of(const Graph& graph, TensorId tensor, int index) {
  return fmt::format("axis {} of {}, {}", index, graph[tensor].name,
                     axis_text(graph, graph[tensor].loop[index].axis));
}

void require_unshared(const Graph& graph, TensorId tensor, int index, std::string_view verb) {
  const int shared = shared_loop_count(graph, tensor);
  if (index >= shared) return;
  throw bad_input(
      fmt::format("cannot {} {}: it lies inside compute-at position {}, so other tensors share its loop",
                  verb, axis_of(graph, tensor, index), shared),
      {}, "split, merge and reorder first, and inline last");
}

AxisId transformable_axis(const Graph& graph, TensorId tensor, int index, std::string_view verb) {
  require_unshared(graph, tensor, index, verb);
  const LoopAxis loop = graph[tensor].loop[index];
  if (loop.parallel != ParallelType::Serial) {
    throw bad_input(fmt::format("cannot {} {}: it is already bound to {}", verb,
                                axis_of(graph, tensor, index), name_of(loop.parallel)),
                    {}, "split and merge first, then parallelize");
  }
  require_zero_start(graph, tensor, loop.axis);
  return loop.axis;
}

}  // namespace

int loop_index(const Graph& graph, TensorId tensor, int axis) {
  const int count = length(graph[tensor].loop);
  if (axis >= -count && axis < count) return axis < 0 ? axis + count : axis;
  throw bad_input(fmt::format("axis {} is out of range for {}, which has {}", axis, loop_text(graph, tensor),
                              counted(count, "loop")),
                  {},
                  count == 0 ? "a 0-d tensor has no loops to schedule"
                             : fmt::format("use an axis from {} to {}", -count, count - 1));
}

int loop_position(const Graph& graph, TensorId tensor, int position) {
  const int count = length(graph[tensor].loop);
  if (position >= -count - 1 && position <= count) return position < 0 ? position + count + 1 : position;
  throw bad_input(fmt::format("position {} is out of range for {}, which has {}", position,
                              loop_text(graph, tensor), counted(count, "loop")),
                  {},
                  fmt::format("a position counts leading axes: use 0 to {}, or -1 for all of them", count));
}

int shared_loop_count(const Graph& graph, TensorId tensor) {
  int count = graph[tensor].compute_at;
  for (const TensorId producer : producers(graph[tensor]))
    count = std::max(count, graph[producer].compute_at);
  return std::min(count, length(graph[tensor].loop));
}

void require_zero_start(const Graph& graph, TensorId tensor, AxisId axis) {
  if (graph[axis].start == 0) return;
  throw bad_input(
      fmt::format("cannot split or merge {} of {}: it starts at {}, and only an axis that starts at 0 can be",
                  axis_text(graph, axis), graph[tensor].name, to_string(graph[axis].start)),
      {}, "leave this axis whole, or slice the tensor so that it starts at 0");
}

void split(Scheduling to, TensorId tensor, int axis, const Scalar& factor, std::string_view why,
           TransformKind kind) {
  const Graph& graph = to.graph();
  const int index = loop_index(graph, tensor, axis);
  const AxisId input = transformable_axis(graph, tensor, index, "split");
  const std::vector<AxisId> outputs =
      graph[to.schedule.add_transform({.kind = kind, .factor = factor}, {input})].outputs;
  std::vector<LoopAxis>& loop = to.schedule.edit_loops(tensor).loop;
  loop[index] = {outputs[1]};
  loop.insert(loop.begin() + index, {outputs[0]});
  to.record("split",
            because(fmt::format("{}'s {} becomes two loops, {} around {}", graph[tensor].name,
                                axis_text(graph, input), axis_text(graph, outputs[0]),
                                axis_text(graph, outputs[1])),
                    why),
            {tensor}, outputs);
}

void merge(Scheduling to, TensorId tensor, int outer, int inner, std::string_view why) {
  const Graph& graph = to.graph();
  outer = loop_index(graph, tensor, outer);
  inner = loop_index(graph, tensor, inner);
  if (outer == inner) {
    throw bad_input(fmt::format("cannot merge {} with itself", axis_of(graph, tensor, outer)), {},
                    "name two different axes");
  }
  const AxisId first = transformable_axis(graph, tensor, outer, "merge");
  const AxisId second = transformable_axis(graph, tensor, inner, "merge");
  if (graph[first].kind != graph[second].kind && !graph[first].is_broadcast() &&
      !graph[second].is_broadcast()) {
    throw bad_input(
        fmt::format("cannot merge {} axis {} of {} with {} axis {}: a loop is either summed away or kept",
                    name_of(graph[first].kind), axis_text(graph, first), graph[tensor].name,
                    name_of(graph[second].kind), axis_text(graph, second)),
        {}, "merge a reduction axis only with another reduction axis; reorder to bring them together");
  }
  const AxisId merged =
      graph[to.schedule.add_transform({.kind = TransformKind::Merge}, {first, second})].outputs[0];
  std::vector<LoopAxis>& loop = to.schedule.edit_loops(tensor).loop;
  loop[std::min(outer, inner)] = {merged};
  loop.erase(loop.begin() + std::max(outer, inner));
  to.record("merge",
            because(fmt::format("{}'s {} and {} become one loop, {}", graph[tensor].name,
                                axis_text(graph, first), axis_text(graph, second), axis_text(graph, merged)),
                    why),
            {tensor}, {merged});
}

void reorder(Scheduling to, TensorId tensor, const std::vector<std::pair<int, int>>& moves,
             std::string_view why) {
  const Graph& graph = to.graph();
  const std::vector<LoopAxis> before = graph[tensor].loop;
  std::vector<int> source(before.size(), -1);
  for (const auto& [from, place] : moves) {
    const int old_index = loop_index(graph, tensor, from);
    const int new_index = loop_index(graph, tensor, place);
    if (contains(source, old_index) || source[new_index] >= 0) {
      throw bad_input(fmt::format("cannot reorder {}: {} is named twice", loop_text(graph, tensor),
                                  source[new_index] >= 0 ? fmt::format("place {}", new_index)
                                                         : fmt::format("axis {}", old_index)),
                      {}, "give each moved axis a place of its own");
    }
    source[new_index] = old_index;
  }
  std::vector<LoopAxis> after;
  int next = 0;
  for (int index = 0; index < length(source); ++index) {
    while (contains(source, next)) ++next;
    if (source[index] < 0) source[index] = next;
    if (source[index] != index) require_unshared(graph, tensor, index, "move");
    after.push_back(before[source[index]]);
  }
  if (after == before) return;
  to.schedule.edit_loops(tensor).loop = after;
  to.record("reorder",
            because(fmt::format("{}'s loops now nest as {}", graph[tensor].name,
                                axis_names(graph, loop_axes(graph[tensor]))),
                    why),
            {tensor}, loop_axes(graph[tensor]));
}

void parallelize(Scheduling to, TensorId tensor, int axis, ParallelType type, std::string_view why) {
  const Graph& graph = to.graph();
  const int index = loop_index(graph, tensor, axis);
  const AxisId bound = graph[tensor].loop[index].axis;
  std::vector<TensorId> sharers = {tensor};
  if (index < shared_loop_count(graph, tensor)) {
    if (type == ParallelType::Vectorize) {
      throw bad_input(fmt::format("cannot vectorize {}: other tensors are computed inside that loop",
                                  axis_of(graph, tensor, index)),
                      {}, "vectorize before inlining, or inline at an earlier position");
    }
    const AxisClasses loops = loop_classes(graph);
    for (const TensorId other : graph.tensors.ids()) {
      const std::vector<LoopAxis>& loop = graph[other].loop;
      if (index < length(loop) && loops[loop[index].axis] == loops[bound]) add_once(sharers, other);
    }
  }
  for (const TensorId sharer : sharers) to.schedule.edit_loops(sharer).loop[index].parallel = type;
  const std::string others =
      sharers.size() > 1 ? fmt::format(" in all {} tensors that share the loop", sharers.size()) : "";
  to.record("parallelize",
            because(fmt::format("{}'s {} is bound to {}{}", graph[tensor].name, axis_text(graph, bound),
                                name_of(type), others),
                    why),
            sharers, {bound});
}

void set_memory_type(Scheduling to, TensorId tensor, MemoryType type, std::string_view why) {
  const Graph& graph = to.graph();
  if (type != MemoryType::Global && (graph[tensor].is_input() || is_output(graph, tensor))) {
    throw bad_input(fmt::format("cannot move {} to {} memory: inputs and outputs are always global",
                                graph[tensor].name, name_of(type)),
                    {}, "set the memory type of a copy made by cache_after or cache_before");
  }
  to.schedule.edit_loops(tensor).memory = type;
  to.record("set memory",
            because(fmt::format("{} lives in {} memory", graph[tensor].name, name_of(type)), why), {tensor});
}

}  // namespace fusestep
