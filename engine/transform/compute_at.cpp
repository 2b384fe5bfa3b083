#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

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
  const auto reduces = [&](TensorId tensor) {
    return rank_of(graph, tensor) < length(graph[tensor].logical);
  };
  if (std::ranges::none_of(between, reduces)) return;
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

bool reduces_within(const Graph& graph, TensorId tensor, int position) {
  return std::ranges::any_of(graph[tensor].loop | std::views::take(position),
                             [&](LoopAxis loop) { return graph[loop.axis].is_reduction(); });
}

/// The tensors that take on the loops, consumers first. If one in `between` has a further reader, that must
/// share the loops too, and so must everything up to where all these branches meet again: otherwise a value
/// would leave the loops and be needed back in them.
std::vector<TensorId> bring_into_line(Scheduling to, const Dataflow& flow,
                                      const std::vector<TensorId>& between, int position) {
  const Graph& graph = to.graph();
  std::vector<TensorId> in_line;
  std::set<TensorId> open(between.begin(), between.end());  // Reached, but not yet passed.
  bool has_branched = false;
  bool has_ended = false;  // Some branch stops without meeting the others.
  for (const TensorId tensor : flow.order) {
    if (open.erase(tensor) == 0) continue;
    bool matches = true;
    if (!contains(between, tensor)) {
      has_branched = true;
      const std::vector<TensorId> operands = producers(graph[tensor]);
      const TensorId model = *std::ranges::find_first_of(operands, in_line);
      matches = replay(to, consumer_as_producer(graph, tensor, model, position),
                       fmt::format("it also depends on {}, so it must share those loops",
                                   graph[between.back()].name)) == position;
    }
    if (matches) in_line.push_back(tensor);
    if (open.empty() && !(has_branched && has_ended)) break;
    const bool goes_on = matches && !reduces_within(graph, tensor, position) && !graph[tensor].is_input();
    if (goes_on) open.insert(flow.consumers[tensor].begin(), flow.consumers[tensor].end());
    has_ended |= is_output(graph, tensor);
  }
  std::ranges::reverse(in_line);
  return in_line;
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
  for (const TensorId producer : between | std::views::drop(1)) {
    const TensorId model = *std::ranges::find_first_of(flow.consumers[producer], between);
    const int matched = replay(to, producer_as_consumer(graph, producer, model, position));
    if (matched == position) continue;
    throw bad_input(fmt::format("{} cannot be computed inside loop {} of {}, {}: the roots do not match, "
                                "because that loop comes from a reshape, slice or pad that {} cannot follow",
                                graph[producer].name, matched, graph[model].name,
                                axis_text(graph, graph[model].loop[matched].axis), graph[producer].name),
                    {}, fmt::format("use a position of at most {}", matched));
  }
  const std::vector<TensorId> in_line = bring_into_line(to, flow, between, position);
  const auto is_in_line = [&](TensorId each) { return contains(in_line, each); };
  for (const TensorId producer : in_line | std::views::drop(1)) {
    const bool is_asked_for = producer != consumer && contains(between, producer);
    const std::vector<TensorId>& readers = flow.consumers[producer];
    if (graph[producer].is_input() || graph[producer].compute_at >= position) continue;
    if (!is_asked_for && (readers.empty() || !std::ranges::all_of(readers, is_in_line) ||
                          reduces_within(graph, producer, position)))
      continue;
    to.schedule.edit_loops(producer).compute_at = position;
    const TensorId reader = is_asked_for ? *std::ranges::find_first_of(readers, between) : readers.front();
    to.record("inline",
              fmt::format("{} is computed inside {} of {}, which it now shares", graph[producer].name,
                          first_loops(position), graph[reader].name),
              {producer, reader});
  }
  build_loop_tree(graph, flow, LoopSharing(graph, flow));  // For its checks.
  share_bindings(to);
}

}  // namespace fusestep
