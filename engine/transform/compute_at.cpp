#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/ir/printer.h"
#include "engine/support/containers.h"
#include "engine/transform/axis_classes.h"
#include "engine/transform/inlining.h"
#include "engine/transform/loop_tree.h"
#include "engine/transform/primitives.h"
#include "engine/transform/replay.h"

namespace fusestep {
namespace {

/// The tensors on the paths from `first` to `last`, with `last` first and `first` last.
std::vector<TensorId> tensors_between(const Graph& graph, const Dataflow& flow, TensorId first,
                                      TensorId last) {
  IdVector<TensorId, bool> after_first(graph.tensors.size());
  after_first[first] = true;
  for (const TensorId tensor : flow.order) {
    for (const TensorId consumer : flow.consumers[tensor])
      after_first[consumer] = after_first[consumer] || after_first[tensor];
  }
  std::vector<TensorId> between;
  for (const TensorId tensor : std::views::reverse(flow.order)) {
    const bool before_last = tensor == last || std::ranges::find_first_of(flow.consumers[tensor], between) !=
                                                   flow.consumers[tensor].end();
    if (after_first[tensor] && before_last) between.push_back(tensor);
  }
  return between;
}

/// In `x - sum(x)` the whole row of x must outlive the sum, so no loop over that row can hold all three.
void require_reductions_complete(const Graph& graph, const std::vector<TensorId>& between, int position) {
  const TensorId consumer = between.front();
  const AxisClasses classes = exact_classes(graph);
  for (int depth = 0; depth < position; ++depth) {
    std::vector<AxisId> sources = {graph[consumer].loop[depth].axis};
    for (const TransformId id : transforms_leading_to(graph, sources)) {
      sources.insert(sources.end(), graph[id].inputs.begin(), graph[id].inputs.end());
    }
    for (const TensorId tensor : between) {
      // The first tensor's own reduction may be done again in each pass; a later one would need all of the
      // first.
      if (tensor == consumer || tensor == between.back()) continue;
      for (const AxisId axis : graph[tensor].logical) {
        const auto same_class = [&](AxisId source) { return classes[source] == classes[axis]; };
        if (!graph[axis].is_reduction() || std::ranges::none_of(sources, same_class)) continue;
        throw bad_input(
            fmt::format(
                "{} cannot be computed inside loop {} of {}, {}: the reduction {} runs over that axis as {}, "
                "and would be used before it is complete",
                graph[between.back()].name, depth, graph[consumer].name, axis_text(graph, sources[0]),
                graph[tensor].name, axis_text(graph, axis)),
            {}, fmt::format("use a position of at most {}, which keeps the reduced axis whole", depth));
      }
    }
  }
}

}  // namespace

void compute_at(Scheduling to, TensorId tensor, TensorId consumer, int position) {
  const Graph& graph = to.graph();
  position = loop_position(graph, consumer, position);
  const Dataflow flow(graph);
  const std::vector<TensorId> between = tensors_between(graph, flow, tensor, consumer);
  if (between.size() < 2) {
    throw bad_input(contains(flow.order, consumer)
                        ? fmt::format("cannot compute {} at {}, which does not depend on it",
                                      graph[tensor].name, graph[consumer].name)
                        : fmt::format("cannot compute {} at {}, which no output depends on",
                                      graph[tensor].name, graph[consumer].name),
                    {}, "call compute_at on the producer, and pass a consumer that leads to an output");
  }
  const Trace::Scope scope =
      to.trace.open(to.step("compute at",
                            fmt::format("{} is to be computed inside {} of {}", graph[tensor].name,
                                        first_loops(position), loop_text(graph, consumer)),
                            {tensor, consumer}));
  require_reductions_complete(graph, between, position);
  std::vector<TensorId> in_line = between;
  for (const TensorId producer : between | std::views::drop(1)) {
    const TensorId model = *std::ranges::find_first_of(flow.consumers[producer], between);
    replay(to, producer_as_consumer(graph, producer, model, position));
    if (graph[producer].is_input() || graph[producer].compute_at >= position) continue;
    for (const TensorId other : flow.consumers[producer]) {
      if (contains(in_line, other)) continue;
      replay(to, consumer_as_producer(graph, other, producer, position),
             fmt::format("it also reads {}, so it must share those loops", graph[producer].name));
      in_line.push_back(other);
    }
    to.schedule.edit_loops(producer).compute_at = position;
    to.record("inline",
              fmt::format("{} is computed inside {} of {}, which it now shares", graph[producer].name,
                          first_loops(position), graph[model].name),
              {producer, model});
  }
  build_loop_tree(graph, flow, LoopSharing(graph, flow));  // For its checks.
  const int version = to.schedule.version();
  spread_bindings(to.schedule);
  if (to.schedule.version() != version)
    to.record("share bindings", "a shared loop has one binding in all of its tensors", between);
}

}  // namespace fusestep
