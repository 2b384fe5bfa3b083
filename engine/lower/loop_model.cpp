#include "engine/lower/loop_model.h"

#include <algorithm>
#include <ranges>

#include "engine/support/containers.h"

namespace fusestep {

LoopModel::LoopModel(const Graph& scheduled)
    : graph(scheduled),
      flow(scheduled),
      sharing(scheduled, flow),
      tree(build_loop_tree(scheduled, flow, sharing)) {
  promote_parallel_axes();
}

// A parallel axis is shared in effect, inlined or not: otherwise a thread would compute one element and need
// another.
void LoopModel::promote_parallel_axes() {
  for (const TensorId producer : std::views::reverse(flow.order)) {
    if (graph[producer].is_input()) continue;
    for (const LoopAxis loop : graph[producer].loop | std::views::drop(graph[producer].compute_at)) {
      if (!is_launch_index(loop.parallel) || graph[loop.axis].is_broadcast()) continue;
      for (const TensorId consumer : flow.consumers[producer]) {
        const AxisMatch& match = sharing.match(consumer, slots_of(graph, consumer, producer)[0]);
        const LoopAxis theirs{match.partner(loop.axis), loop.parallel};
        if (contains(graph[consumer].loop, theirs)) sharing.promote(match.stand_ins(loop.axis, theirs.axis));
      }
    }
  }
}

bool LoopModel::is_parallel(LoopAxis loop) const {
  return is_launch_index(loop.parallel) && !graph[loop.axis].is_broadcast() && sharing.extent(loop.axis) != 1;
}

AxisId LoopModel::coinciding(TensorId consumer, int slot, AxisId axis) const {
  const AxisMatch& match = sharing.match(consumer, slot);
  const AxisId partner = match.partner(axis);
  if (!partner.valid() || graph[axis].is_broadcast()) return {};
  const bool count_alike = std::ranges::all_of(match.stand_ins(axis, partner), [&](const auto& pair) {
    return sharing.extent(pair.first) == sharing.extent(pair.second);
  });
  return count_alike ? partner : AxisId{};
}

Visibility LoopModel::visibility(TensorId producer, TensorId consumer) const {
  Visibility widest;
  for (const LoopAxis loop : graph[producer].loop) {
    if (!is_parallel(loop) || graph[loop.axis].is_reduction()) continue;
    for (const int slot : slots_of(graph, consumer, producer)) {
      if (contains(graph[consumer].loop, LoopAxis{coinciding(consumer, slot, loop.axis), loop.parallel}))
        continue;
      const Crossing crossing = is_block_index(loop.parallel) ? Crossing::Blocks : Crossing::Threads;
      if (crossing > widest.crossing) widest = {crossing, loop};
    }
  }
  return widest;
}

std::vector<int> LoopModel::buffer_loops(TensorId tensor) const {
  const Tensor& stored = graph[tensor];
  std::vector<int> loops;
  for (int index = 0; index < length(stored.loop); ++index) {
    const LoopAxis loop = stored.loop[index];
    if (graph[loop.axis].kind != AxisKind::Iteration || is_block_index(loop.parallel) ||
        sharing.extent(loop.axis) == 1)
      continue;
    if (is_thread_index(loop.parallel) ? stored.memory != MemoryType::Local : index >= stored.compute_at)
      loops.push_back(index);
  }
  return loops;
}

Scalar LoopModel::extent(const LoopNode& loop) const {
  const auto real = std::ranges::find_if(loop.axes, [&](AxisId axis) { return !graph[axis].is_broadcast(); });
  return real == loop.axes.end() ? 1 : sharing.extent(*real);
}

}  // namespace fusestep
