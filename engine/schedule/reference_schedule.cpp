#include "engine/schedule/reference_schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "engine/ir/naming.h"
#include "engine/support/containers.h"
#include "engine/transform/caches.h"
#include "engine/transform/inlining.h"
#include "engine/transform/primitives.h"
#include "engine/transform/propagate.h"
#include "engine/transform/replay.h"

namespace fusestep {
namespace {

/// An axis that the reference's merges cannot be replayed on stays a loop of its own, inside the lanes.
bool has_loop_inside(const Graph& graph, TensorId tensor, int loop) {
  return std::ranges::any_of(graph[tensor].loop | std::views::drop(loop + 1), [&](LoopAxis inner) {
    return !graph[inner.axis].is_broadcast() && graph[inner.axis].extent != 1;
  });
}

}  // namespace

ReferenceSchedule::ReferenceSchedule(Scheduling to, const Planning& planning, Parameters& parameters)
    : LoopShaper(to, planning.frame.reference), sizes_(planning.sizes), parameters_(parameters) {
  const Frame& frame = planning.frame;
  const Graph& graph = to.graph();
  const Dataflow flow(graph);
  for (const TensorId tensor : flow.order) {
    if (graph[tensor].is_input()) {
      if (!frame.regions[tensor].empty())
        loads_[tensor] = cache_after(to, tensor, {}, "the load is then a copy, which can be vectorized");
    } else if (graph[tensor].memory == MemoryType::Global) {
      const TensorId value =
          cache_before(to, tensor, {}, "the store is then a copy, which can be vectorized");
      for (const TensorId reader : flow.consumers[tensor]) redirect(to.schedule, reader, tensor, value);
      if (tensor == tensor_) tensor_ = value;  // It has taken over the axes.
    }
  }
  behind_views_ = separate_regions(to);
}

TensorId ReferenceSchedule::copy_for(TensorId stored) const {
  return to_.graph()[stored].is_input() ? loads_.at(stored) : stored;
}

void ReferenceSchedule::stage(const std::vector<TensorId>& inputs) {
  for (const TensorId input : inputs) {
    const std::string_view why = "it is needed several times, and leaves global memory once";
    staged_.push_back(
        cache_after(to_, input, Names(to_.graph()).claim(to_.graph()[input].name + "_staged"), why));
    set_memory_type(to_, staged_.back(), MemoryType::Shared, why);
  }
}

std::int64_t ReferenceSchedule::choose_vectors(const InnerLoops& inner, std::int64_t most) {
  vectors_ = plan_vectors(to_, sizes_, inner, behind_views_);
  const std::int64_t allowed = vectors_.width;
  vectors_.width = parameters_.choose(
      "vector_width", std::min(allowed, most), {1, allowed, true},
      allowed <= most
          ? fmt::format("the tensors allow up to {}", allowed)
          : fmt::format("the tensors allow up to {}, but more than {} would take too many registers", allowed,
                        most));
  return vectors_.width;
}

std::vector<TensorId> ReferenceSchedule::followers() const {
  if (behind_views_.empty() && apart_.empty()) return {};  // That stands for all.
  const std::set<TensorId> behind(behind_views_.begin(), behind_views_.end());
  std::vector<TensorId> tensors = Dataflow(to_.graph()).order;
  std::erase_if(tensors, [&](TensorId tensor) {
    return behind.contains(tensor) || apart_.contains(tensor) || to_.graph()[tensor].is_input();
  });
  return tensors;
}

void ReferenceSchedule::propagate(const std::vector<AxisId>& loops) {
  std::vector<LoopAxis> unbound;
  for (const AxisId axis : loops) unbound.push_back({axis});
  nest(std::move(unbound), "the loops that tensors will share come first");
  transform_like(to_, tensor_, followers());
}

void ReferenceSchedule::finish(std::vector<LoopAxis> loops) {
  const int count = nest(std::move(loops), "the loops that tensors will share come first");
  transform_like(to_, tensor_, followers());
  LoopCorrespondence corresponding = parallelize_like(to_, tensor_, -1, followers());
  follow_views(corresponding);
  if (vectors_.width > 1) vectorize(corresponding, count - 1);
  unroll_staging();
  inline_most(to_);
}

// The loop of a pass over a staged row is serial, and comes just before the threads.
void ReferenceSchedule::unroll_staging() {
  for (const TensorId copy : staged_) {
    const std::vector<LoopAxis> loops = to_.graph()[copy].loop;
    for (int index = 0; index + 1 < length(loops); ++index) {
      if (loops[index].parallel == ParallelType::Serial && is_thread_index(loops[index + 1].parallel))
        parallelize(to_, copy, index, ParallelType::Unroll, "the loads of a row are then in flight together");
    }
  }
}

void ReferenceSchedule::follow_views(LoopCorrespondence& loops) {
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

void ReferenceSchedule::vectorize(const LoopCorrespondence& loops, int lanes_loop) {
  for (const auto& [copy, width] : vectors_.widths) {
    int axis = apart_.contains(copy) ? apart_.at(copy) : index_of(loops[copy], lanes_loop);
    if (width == 1 || axis < 0) continue;
    if (has_loop_inside(to_.graph(), copy, axis)) {
      to_.record("vector width",
                 fmt::format("{} is not vectorized after all: another of its loops lies inside the lanes",
                             to_.graph()[copy].name),
                 {copy});
      continue;
    }
    if (width < vectors_.width) {
      parallelize(to_, copy, axis, ParallelType::Serial, "it is about to be split");
      split(to_, copy, axis, width, fmt::format("it allows vectors of {}, not {}", width, vectors_.width));
      parallelize(to_, copy, axis++, ParallelType::Unroll, "its vectors then move together");
    }
    parallelize(to_, copy, axis, ParallelType::Vectorize, "its lanes are adjacent in memory");
  }
}

}  // namespace fusestep
