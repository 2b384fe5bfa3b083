#include "engine/transform/propagate.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <queue>
#include <ranges>

#include "engine/ir/printer.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"
#include "engine/transform/axis_classes.h"
#include "engine/transform/axis_match.h"
#include "engine/transform/caches.h"
#include "engine/transform/inlining.h"
#include "engine/transform/primitives.h"
#include "engine/transform/replay.h"

namespace fusestep {
namespace {

/// Sets of the reference's logical axes, as bits. A broadcast keeps an axis's transforms but not its extent.
struct Reach {
  std::uint64_t whole = 0;
  std::uint64_t through_broadcast = 0;

  void add(Reach other) {
    whole |= other.whole;
    through_broadcast |= other.through_broadcast;
  }
};

/// One edge of the spanning tree.
struct Hop {
  Replay replay;
  Reach reach;
};

/// Prim's algorithm. The hops come in an order in which each model precedes the tensors that follow it.
class SpanningTree {
 public:
  SpanningTree(const Graph& graph, TensorId reference)
      : graph_(graph), flow_(graph), reach_(graph.axes.size()), visited_(graph.tensors.size()) {
    const std::vector<AxisId>& axes = graph[reference].logical;
    for (int dim = 0; dim < length(axes); ++dim)
      reach_[axes[dim]] = arriving({.whole = std::uint64_t{1} << (dim % 64)}, axes[dim]);
    visit(reference);
    while (!queue_.empty()) {
      Hop hop = std::move(candidates_[-std::get<4>(queue_.top())]);
      queue_.pop();
      if (visited_[hop.replay.target]) continue;
      for (const auto& [theirs, ours] : hop.replay.pairs) reach_[ours] = arriving(reach_[theirs], ours);
      visit(hop.replay.target);
      hops.push_back(std::move(hop));
    }
  }

  std::vector<Hop> hops;

 private:
  [[nodiscard]] Reach arriving(Reach reach, AxisId axis) const {
    return graph_[axis].is_broadcast() ? Reach{0, reach.whole | reach.through_broadcast} : reach;
  }

  void visit(TensorId tensor) {
    visited_[tensor] = true;
    // Whether it was reached at its root or at its logical domain, its op's transforms lead to the other.
    const std::vector<TransformId> transforms = transforms_leading_to(graph_, graph_[tensor].logical);
    for (const TransformId id : transforms) spread(graph_[id].inputs, graph_[id].outputs);
    for (const TransformId id : std::views::reverse(transforms))
      spread(graph_[id].outputs, graph_[id].inputs);
    for (const TensorId producer : producers(graph_[tensor])) {
      if (!visited_[producer]) offer(producer_as_consumer(graph_, producer, tensor));
    }
    for (const TensorId consumer : flow_.consumers[tensor]) {
      if (!visited_[consumer]) offer(consumer_as_producer(graph_, consumer, tensor));
    }
  }

  void spread(const std::vector<AxisId>& from, const std::vector<AxisId>& onto) {
    for (const AxisId source : from) {
      for (const AxisId axis : onto) reach_[axis].add(reach_[source]);
    }
  }

  void offer(Replay replay) {
    Reach reach;
    for (const auto& [theirs, ours] : replay.pairs) reach.add(arriving(reach_[theirs], ours));
    // On a tie, replay towards the producer, which cannot clash with an op's own transforms; then the lower
    // id.
    queue_.emplace(std::popcount(reach.whole), std::popcount(reach.through_broadcast),
                   replay.direction == Replay::Direction::ProducerAsConsumer, -replay.target.index,
                   -length(candidates_));
    candidates_.push_back({std::move(replay), reach});
  }

  const Graph& graph_;
  Dataflow flow_;
  IdVector<AxisId, Reach> reach_;
  IdVector<TensorId, bool> visited_;
  std::vector<Hop> candidates_;
  std::priority_queue<std::tuple<int, int, bool, int, int>> queue_;
};

/// Straight from the reference, pairing logical axes of one exact class.
Hop direct_hop(const Graph& graph, const AxisClasses& classes, TensorId reference, TensorId target) {
  Hop hop{.replay = {.direction = Replay::Direction::Sideways, .model = reference, .target = target}};
  std::vector<AxisId> unpaired = graph[target].logical;
  const std::vector<AxisId>& axes = graph[reference].logical;
  for (int dim = 0; dim < length(axes); ++dim) {
    const auto ours =
        std::ranges::find(unpaired, classes[axes[dim]], [&](AxisId axis) { return classes[axis]; });
    if (ours == unpaired.end() || graph[*ours].is_broadcast()) continue;
    hop.replay.pairs.emplace_back(axes[dim], *ours);
    hop.reach.whole |= std::uint64_t{1} << (dim % 64);
    unpaired.erase(ours);
  }
  return hop;
}

AxisMatch match_of(const Graph& graph, const Replay& replay) {
  AxisPairs pairs = replay.pairs;
  for (auto& [first, second] : pairs) std::swap(first, second);
  return {graph, replay.target, replay.model, pairs};
}

/// Fills the gaps in `ours` from the loops of the replay's model, which correspond to `theirs`.
void carry_loops(const Graph& graph, const Replay& replay, const std::vector<int>& theirs,
                 std::vector<int>& ours) {
  if (!contains(ours, -1)) return;
  const AxisMatch match = match_of(graph, replay);
  const std::vector<AxisId> models = loop_axes(graph[replay.model]);
  for (int index = 0; index < length(ours); ++index) {
    const AxisId axis = graph[replay.target].loop[index].axis;
    int source = index_of(models, match.partner(axis));
    if (source < 0 && index < length(models) && match.same_loop(axis, models[index])) source = index;
    if (ours[index] < 0 && source >= 0 && !contains(ours, theirs[source])) ours[index] = theirs[source];
  }
}

/// An empty selection stands for all tensors.
IdVector<TensorId, bool> selection_flags(const Graph& graph, const std::vector<TensorId>& selected) {
  IdVector<TensorId, bool> flags(graph.tensors.size(), selected.empty());
  for (const TensorId tensor : selected) flags[tensor] = true;
  return flags;
}

bool moves_memory(const Graph& graph, TensorId id) {
  const Tensor& tensor = graph[id];
  const std::vector<TensorId> sources = producers(tensor);
  return is_copy(graph, id) &&
         (tensor.memory != MemoryType::Local || graph[sources[0]].memory != MemoryType::Local);
}

}  // namespace

void transform_like(Scheduling to, TensorId reference, const std::vector<TensorId>& selected,
                    std::string_view why) {
  const Graph& graph = to.graph();
  const Trace::Scope scope = to.trace.open(
      to.step("propagate",
              because(fmt::format("{} tensor follows the reference, {}",
                                  selected.empty() ? "every" : "each selected", loop_text(graph, reference)),
                      why),
              {reference}, loop_axes(graph[reference])));
  const IdVector<TensorId, bool> is_selected = selection_flags(graph, selected);
  const auto follows = [&](TensorId tensor) { return tensor == reference || is_selected[tensor]; };
  const AxisClasses classes = exact_classes(graph);
  for (const Hop& hop : SpanningTree(graph, reference).hops) {
    if (!follows(hop.replay.target)) continue;
    const Hop direct = direct_hop(graph, classes, reference, hop.replay.target);
    if (!follows(hop.replay.model) || (direct.reach.whole & ~hop.reach.whole) != 0) {
      if (direct.reach.whole != 0)
        replay(to, direct.replay,
               "no scheduled neighbour has all the axes that it shares with the reference");
    } else if (const int kept = std::popcount(hop.reach.whole | hop.reach.through_broadcast); kept > 0) {
      replay(to, hop.replay,
             fmt::format("this path keeps {} of the reference's {} axes, and none keeps more", kept,
                         graph[reference].logical.size()));
    }
  }
}

LoopCorrespondence corresponding_loops(const Graph& graph, TensorId reference) {
  LoopCorrespondence loops(graph.tensors.size());
  for (const TensorId tensor : graph.tensors.ids()) loops[tensor].assign(graph[tensor].loop.size(), -1);
  for (int index = 0; index < length(loops[reference]); ++index) loops[reference][index] = index;
  const AxisClasses classes = exact_classes(graph);
  for (const Hop& hop : SpanningTree(graph, reference).hops) {
    const Hop direct = direct_hop(graph, classes, reference, hop.replay.target);
    std::vector<int>& ours = loops[hop.replay.target];
    if ((direct.reach.whole & ~hop.reach.whole) == 0)
      carry_loops(graph, hop.replay, loops[hop.replay.model], ours);
    if (direct.reach.whole != 0) carry_loops(graph, direct.replay, loops[reference], ours);
  }
  return loops;
}

LoopCorrespondence parallelize_like(Scheduling to, TensorId reference, int position,
                                    const std::vector<TensorId>& selected,
                                    const std::vector<ParallelType>& types) {
  const Graph& graph = to.graph();
  position = loop_position(graph, reference, position);
  LoopCorrespondence loops = corresponding_loops(graph, reference);
  const IdVector<TensorId, bool> is_selected = selection_flags(graph, selected);
  std::vector<TensorId> changed = {reference};
  for (const TensorId tensor : graph.tensors.ids()) {
    if (tensor == reference || graph[tensor].is_input() || !is_selected[tensor]) continue;
    std::vector<LoopAxis> loop = graph[tensor].loop;
    for (int index = 0; index < length(loop); ++index) {
      // A broadcast needs no binding of its own: it gets one when it is inlined.
      const int source = loops[tensor][index];
      if (source < 0 || source >= position || graph[loop[index].axis].is_broadcast()) continue;
      const ParallelType type = graph[reference].loop[source].parallel;
      if (type == ParallelType::Serial || (!types.empty() && !contains(types, type))) continue;
      if (type != ParallelType::Vectorize || moves_memory(graph, tensor)) loop[index].parallel = type;
    }
    if (loop == graph[tensor].loop) continue;
    to.schedule.edit_loops(tensor).loop = std::move(loop);
    changed.push_back(tensor);
  }
  const IdVector<TensorId, bool> is_listed = selection_flags(graph, changed);
  for (const TensorId tensor : spread_bindings(to.schedule)) {
    if (!is_listed[tensor]) changed.push_back(tensor);
  }
  to.record("parallelize like",
            fmt::format("the bindings of {} are copied to the matching loops of {}",
                        loop_text(graph, reference), counted(length(changed) - 1, "tensor")),
            changed, loop_axes(graph[reference]));
  return loops;
}

}  // namespace fusestep
