#include "engine/ir/resolution.h"

#include <ranges>

#include "engine/ir/root_map.h"
#include "engine/support/containers.h"

namespace fusestep {

IdVector<AxisId, std::vector<Scalar>> resolved_extents(const Graph& graph) {
  IdVector<AxisId, std::vector<Scalar>> extents(graph.axes.size());
  const Dataflow flow(graph);
  for (const TensorId consumer : std::views::reverse(flow.order)) {
    for (const AxisId axis : graph[consumer].root) {
      if (graph[axis].expanded_extent) add_once(extents[axis], graph[axis].size());
    }
    for (const TensorId producer : producers(graph[consumer])) {
      for (const int slot : slots_of(graph, consumer, producer)) {
        for (const auto& [theirs, ours] : root_map(graph, consumer, slot)) {
          if (!graph[theirs].is_broadcast()) continue;
          for (const Scalar& extent :
               graph[ours].is_broadcast() ? extents[ours] : std::vector{graph[ours].extent})
            add_once(extents[theirs], extent);
        }
      }
    }
  }
  return extents;
}

}  // namespace fusestep
