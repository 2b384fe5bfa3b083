#include "engine/schedule/vectorization.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace fusestep {
namespace {

constexpr std::int64_t kWidestAccess = 16;
constexpr std::int64_t kMostLanes = 8;  // More would only cost registers once the values are floats.

struct Limit {
  std::int64_t width;
  std::string cause;
};

Limit widest_access(const Planning& planning, TensorId id, const std::vector<AxisId>& inner) {
  const Graph& graph = planning.graph;
  const Tensor& tensor = graph[id];
  const std::vector<AxisId> axes = dimensions(graph, id);
  const std::vector<Scalar> strides = strides_of(graph, id);
  const std::vector<int> order = allocation_order(graph, id);

  std::vector<std::pair<Scalar, std::string>> multiples;
  Scalar run = 1;
  auto next = inner.rbegin();
  for (const int dim : std::views::reverse(order)) {
    if (graph[axes[dim]].is_broadcast()) continue;
    if (next != inner.rend() && planning.frame.classes[*next] == planning.frame.classes[axes[dim]] &&
        (tensor.layout.contiguous.empty() || tensor.layout.contiguous[dim])) {
      run = run * graph[axes[dim]].extent;
      ++next;
    } else {
      next = inner.rend();
      multiples.emplace_back(strides[dim], fmt::format("the stride of dimension {}", dim));
    }
  }
  if (run == 1) return {1, "it is not contiguous along the innermost loop"};
  multiples.emplace(multiples.begin(), run, "the length of its contiguous runs");
  if (tensor.op.argument >= 0)
    multiples.emplace_back(Scalar::symbol({Symbol::Kind::Offset, tensor.op.argument, 0, tensor.name}),
                           "its storage offset");

  Limit limit{std::min(kWidestAccess / size_in_bytes(tensor.type), kMostLanes)};
  limit.cause =
      fmt::format("{} bytes is the widest access that is used", limit.width * size_in_bytes(tensor.type));
  for (const auto& [value, what] : multiples) {
    while (!planning.sizes.is_multiple(value, limit.width, "it decides a vector's width")) {
      limit = {limit.width / 2, fmt::format("{} is {}", what, planning.sizes.shown(value))};
    }
  }
  return limit;
}

}  // namespace

VectorPlan plan_vectors(Scheduling to, const Planning& planning, const std::vector<AxisId>& inner) {
  const Graph& graph = planning.graph;
  VectorPlan plan;
  for (const TensorId tensor : Dataflow(graph).order) {
    if (graph[tensor].memory != MemoryType::Global) continue;
    const Limit limit = widest_access(planning, tensor, inner);
    plan.widths[tensor] = limit.width;
    plan.width = std::max(plan.width, limit.width);
    to.record("vector width",
              fmt::format("{} allows vectors of {}: {}", graph[tensor].name, limit.width, limit.cause),
              {tensor});
  }
  return plan;
}

}  // namespace fusestep
