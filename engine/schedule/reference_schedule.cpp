#include "engine/schedule/reference_schedule.h"

#include <fmt/format.h>

#include <ranges>

#include "engine/support/containers.h"
#include "engine/transform/caches.h"
#include "engine/transform/inlining.h"
#include "engine/transform/primitives.h"
#include "engine/transform/propagate.h"
#include "engine/transform/replay.h"

namespace fusestep {

ReferenceSchedule::ReferenceSchedule(Scheduling to, const Planning& planning)
    : to_(to), reference_(planning.frame.reference) {
  const Frame& frame = planning.frame;
  const Graph& graph = to.graph();
  const Dataflow flow(graph);
  for (const TensorId tensor : flow.order) {
    if (graph[tensor].is_input()) {
      if (!frame.regions[tensor].empty())
        cache_after(to, tensor, {}, "the load is then a copy, which can be vectorized");
    } else if (graph[tensor].memory == MemoryType::Global) {
      const TensorId value =
          cache_before(to, tensor, {}, "the store is then a copy, which can be vectorized");
      for (const TensorId reader : flow.consumers[tensor]) redirect(to.schedule, reader, tensor, value);

      if (tensor == reference_) reference_ = value;  // It has taken over the axes.
    }
  }
  behind_views_ = separate_regions(to);
  vectors = plan_vectors(to, planning.sizes, frame.is_inner ? frame.reduced : frame.kept, behind_views_);
  kept = merge_all(frame.kept, "all axes that are kept become one, in memory order");
  reduced = merge_all(frame.reduced, "all axes that are reduced become one, in memory order");
}

int ReferenceSchedule::place_of(AxisId axis) const {
  return index_of(loop_axes(to_.graph()[reference_]), axis);
}

// Innermost first: every contiguous run of inner dimensions is then one axis, whose divisions cancel.
AxisId ReferenceSchedule::merge_all(const std::vector<AxisId>& axes, std::string_view why) {
  AxisId merged;
  for (const AxisId axis : std::views::reverse(axes)) {
    const int place = std::min(place_of(axis), merged.valid() ? place_of(merged) : place_of(axis));
    if (merged.valid()) merge(to_, reference_, place_of(axis), place_of(merged), why);
    merged = to_.graph()[reference_].loop[place].axis;
  }
  return merged;
}

AxisId ReferenceSchedule::peel(AxisId& axis, std::int64_t factor, std::string_view why) {
  if (factor == 1 || !axis.valid()) return {};
  const int place = place_of(axis);
  split(to_, reference_, place, factor, why);
  axis = to_.graph()[reference_].loop[place].axis;
  return to_.graph()[reference_].loop[place + 1].axis;
}

AxisId ReferenceSchedule::peel_outer(AxisId& axis, std::int64_t factor, std::string_view why) {
  if (factor == 1 || !axis.valid()) return {};
  const int place = place_of(axis);
  split(to_, reference_, place, factor, why, TransformKind::OuterSplit);
  axis = to_.graph()[reference_].loop[place + 1].axis;
  return to_.graph()[reference_].loop[place].axis;
}

void ReferenceSchedule::finish(std::vector<LoopAxis> loops) {
  std::erase_if(loops, [](LoopAxis loop) { return !loop.axis.valid(); });
  std::vector<std::pair<int, int>> moves;
  for (const LoopAxis loop : loops) moves.emplace_back(place_of(loop.axis), length(moves));
  reorder(to_, reference_, moves, "the loops that tensors will share come first");
  std::vector<TensorId> in_frame;  // Empty stands for all.
  if (!behind_views_.empty()) {
    in_frame = Dataflow(to_.graph()).order;
    std::erase_if(in_frame, [&](TensorId tensor) {
      return contains(behind_views_, tensor) || to_.graph()[tensor].is_input();
    });
  }
  transform_like(to_, reference_, in_frame);
  for (int index = 0; index < length(loops); ++index) {
    if (loops[index].parallel != ParallelType::Serial)
      parallelize(to_, reference_, index, loops[index].parallel);
  }
  parallelize_like(to_, reference_, -1, in_frame);
  IdVector<TensorId, std::vector<int>> corresponding = corresponding_loops(to_.graph(), reference_);
  follow_views(corresponding);
  if (vectors.width > 1) vectorize(corresponding, length(loops) - 1);
  inline_most(to_);
}

void ReferenceSchedule::follow_views(IdVector<TensorId, std::vector<int>>& loops) {
  const Graph& graph = to_.graph();
  const Dataflow flow(graph);
  for (const TensorId tensor : behind_views_) {
    const TensorId consumer = flow.consumers[tensor].front();
    const int matched = replay(to_, producer_as_consumer(graph, tensor, consumer),
                               "it lies behind a view, and is computed just where that reads it");
    loops[tensor].assign(graph[tensor].loop.size(), -1);
    for (int index = 0; index < matched; ++index) {
      loops[tensor][index] = loops[consumer][index];
      const ParallelType type = graph[consumer].loop[index].parallel;
      if (type != ParallelType::Serial && !graph[graph[tensor].loop[index].axis].is_broadcast())
        parallelize(to_, tensor, index, type);
    }
  }
}

void ReferenceSchedule::vectorize(const IdVector<TensorId, std::vector<int>>& loops, int lanes_loop) {
  for (const auto& [copy, width] : vectors.widths) {
    int axis = index_of(loops[copy], lanes_loop);
    if (width == 1 || axis < 0) continue;
    if (width < vectors.width) {
      parallelize(to_, copy, axis, ParallelType::Serial, "it is about to be split");
      split(to_, copy, axis, width, fmt::format("it allows vectors of {}, not {}", width, vectors.width));
      parallelize(to_, copy, axis++, ParallelType::Unroll);
    }
    parallelize(to_, copy, axis, ParallelType::Vectorize);
  }
}

}  // namespace fusestep
