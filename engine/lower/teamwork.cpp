#include "engine/lower/teamwork.h"

#include <algorithm>
#include <cmath>

#include "engine/ir/plain_sizes.h"
#include "engine/lower/launch_shape.h"
#include "engine/support/containers.h"
#include "engine/transform/caches.h"

namespace fusestep {
namespace {

constexpr std::int64_t kMostValuesPerRound = 64;
constexpr std::int64_t kMostBlocksPerThread = 16;
constexpr std::int64_t kMostScanItems = 8;
constexpr std::int64_t kMostWindowBytes = 32 * 1024;
constexpr std::int64_t kStepsPerWindow = 16;  // What its barriers cost, counted in indices read.

/// Shuffles need whole warps, and members that are evenly spaced by a power of two and fill their warps
/// alike.
Teamwork with_shuffles(const Kernel& kernel, const Team& team, const Atoms& atoms) {
  const auto [x, y, z] = kernel.launch.block;
  const std::array spacing = {1, x, x * y};
  // The members are evenly spaced if the rank is the thread's number over one distance.
  int distance = 0;
  for (const Term& term : team.rank.terms()) {
    const int own = spacing.at(index_of(kThreadIndices, atoms[term.atoms.at(0)].launch));
    if (own % term.coefficient != 0 || (distance != 0 && distance * term.coefficient != own)) return {};
    distance = static_cast<int>(own / term.coefficient);
  }
  const int span = distance * static_cast<int>(*team.size.constant());
  const bool is_regular = distance > 0 && kWarpSize % distance == 0 && x * y * z % kWarpSize == 0 &&
                          (span % kWarpSize == 0 || kWarpSize % span == 0);
  if (!is_regular) return {};
  return {.lanes = std::min(span, kWarpSize) / distance, .lane_distance = distance};
}

/// The cells of shared memory that one value of every team takes: none if shuffles do it all.
std::int64_t cells_per_value(const Team& team, int lanes) {
  const std::int64_t parts = *team.size.constant() / lanes;
  return parts == 1 ? 0 : parts * *team.teams.constant();
}

/// As few levels as keep each thread's share small, and if the blocks are known, levels of equal size.
std::int64_t fan_in_for(const Statement& reduce) {
  const std::int64_t widest = kMostBlocksPerThread * *reduce.threads.size.constant();
  const std::optional<std::int64_t> blocks = reduce.blocks.size.constant();
  if (!blocks) return widest;
  int levels = 1;
  for (std::int64_t reach = widest; reach < *blocks; reach *= widest) ++levels;
  std::int64_t fan_in = 2;
  while (std::pow(fan_in, levels) < static_cast<double>(*blocks)) ++fan_in;
  return fan_in;
}

Teamwork plan_scan(const Kernel& kernel, const Statement& row, const Atoms& atoms, std::int64_t longest) {
  Teamwork plan = with_shuffles(kernel, row.threads, atoms);
  if (plan.lane_distance != 1) plan = {};
  const std::int64_t threads = *row.threads.size.constant();
  plan.chunk = std::clamp<std::int64_t>(divided_up(longest, threads), 1, kMostScanItems);
  plan.scratch_bytes = cells_per_value(row.threads, plan.lanes) *
                       size_in_bytes(computed_type(kernel.graph[row.target.tensor].type));
  return plan;
}

Teamwork plan_sort(const Kernel& kernel, const Statement& row, std::int64_t longest,
                   std::int64_t shared_limit) {
  const int entry_bytes = 2 * size_in_bytes(sort_key_type(kernel, row));
  const std::int64_t bytes_per_element = entry_bytes * *row.threads.teams.constant();
  if (longest <= shared_limit / bytes_per_element) return {.scratch_bytes = longest * bytes_per_element};
  return {.workspace_bytes = row.blocks.teams * row.extent * bytes_per_element};
}

Teamwork plan_scatter(const Kernel& kernel, const Statement& row, std::int64_t longest, std::int64_t writes) {
  const std::int64_t bytes_per_element = size_in_bytes(kernel.index_type) * *row.threads.teams.constant();
  const std::int64_t window = std::min(longest, kMostWindowBytes / bytes_per_element);
  const std::int64_t steps_per_window = writes / *row.threads.size.constant() + kStepsPerWindow;
  if (divided_up(longest, window) >= writes / steps_per_window) return {.chunk = 0};
  return {.chunk = window, .scratch_bytes = window * bytes_per_element};
}

}  // namespace

Teamwork plan_reduction(const Kernel& kernel, const Statement& reduce, const Atoms& atoms) {
  const Tensor& tensor = kernel.graph[reduce.target.tensor];
  const std::int64_t values = *reduce.extent.constant();
  const std::int64_t value_bytes = size_in_bytes(tensor.type) * (is_welford(tensor.op) ? 3 : 1);
  Teamwork plan = with_shuffles(kernel, reduce.threads, atoms);
  const std::int64_t bytes = cells_per_value(reduce.threads, plan.lanes) * value_bytes;
  plan.chunk =
      bytes == 0 ? values : std::clamp<std::int64_t>(kMostScratchBytes / bytes, 1, kMostValuesPerRound);
  while (values % plan.chunk != 0) --plan.chunk;
  plan.scratch_bytes = plan.chunk * bytes;
  if (reduce.kind == Statement::Kind::GridReduce) {
    plan.fan_in = fan_in_for(reduce);
    plan.workspace_bytes =
        reduce.blocks.teams * reduce.blocks.size * reduce.threads.teams * values * value_bytes;
  }
  return plan;
}

DataType sort_key_type(const Kernel& kernel, const Statement& row) {
  const DataType type = kernel.graph[std::get<Access>(row.sources[0].value).tensor].type;
  if (!is_floating(type)) return wider_type(type, kernel.index_type);
  return kernel.index_type == DataType::Int ? DataType::Double : computed_type(type);
}

Teamwork plan_row(const Kernel& kernel, const Statement& row, const Atoms& atoms, GuardedSizes& sizes,
                  std::int64_t shared_limit) {
  const auto magnitude = [&](const Index& index) {
    return std::max<std::int64_t>(sizes.magnitude(atoms.on_host(index), "it decides how a row is shared out"),
                                  1);
  };
  const std::int64_t longest = magnitude(row.extent);
  switch (kernel.graph[row.target.tensor].op.kind) {
    case OpKind::Scan: return plan_scan(kernel, row, atoms, longest);
    case OpKind::Argsort: return plan_sort(kernel, row, longest, shared_limit);
    default: return plan_scatter(kernel, row, longest, magnitude(std::get<Index>(row.sources.back().value)));
  }
}

}  // namespace fusestep
