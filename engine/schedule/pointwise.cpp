// One thread for each vector of elements: [blockIdx.x, unroll, threadIdx.x, vector].

#include <fmt/format.h>

#include <algorithm>

#include "engine/schedule/reference_schedule.h"

namespace fusestep {
namespace {

constexpr std::int64_t kThreads = 128;
constexpr std::int64_t kElementsInFlight = 4;

std::optional<std::string> refusal(const Planning& planning) {
  if (planning.frame.reductions.empty()) return std::nullopt;
  return fmt::format("{} is a reduction", planning.graph[planning.frame.reference].name);
}

std::optional<Objection> objection(const Planning& planning) {
  const auto text = refusal(planning);
  if (!text) return std::nullopt;
  return Objection{.text = *text};
}
void schedule(Scheduling to, const Planning& planning, Parameters&) {
  ReferenceSchedule reference(to, planning);
  const VectorPlan& vectors = reference.vectors;
  const std::int64_t resident_threads =
      planning.target.multiprocessors * planning.target.threads_per_multiprocessor;
  const bool can_unroll =
      vectors.width < kElementsInFlight &&
      !planning.sizes.at_most(extent_of(planning.graph, planning.frame.kept),
                              resident_threads * kElementsInFlight, "it decides on unrolling");

  AxisId blocks = reference.kept;
  const AxisId lanes = reference.peel(blocks, vectors.width, "one vector for each thread");
  const AxisId threads = reference.peel(blocks, kThreads, "a block has 128 threads");
  const AxisId unrolled =
      reference.peel(blocks, can_unroll ? kElementsInFlight / vectors.width : 1,
                     "the vectors are narrow, and there are enough of them to give each thread several");
  using enum ParallelType;
  reference.finish({{blocks, BIDx}, {unrolled, Unroll}, {threads, TIDx}, {lanes, Unroll}});
}

}  // namespace

extern const Scheduler kPointwise = {"pointwise", objection, schedule};

}  // namespace fusestep
