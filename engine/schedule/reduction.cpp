// Reductions of one pattern, with whatever comes before them and whatever follows without needing a reduced
// axis again. Threads along x always read neighbours in memory, so an inner reduction gives them the reduced
// axis and an outer one the kept axis.

#include <fmt/format.h>

#include <algorithm>

#include "engine/schedule/reference_schedule.h"

namespace fusestep {
namespace {

constexpr std::int64_t kMostThreads = 256;
constexpr std::int64_t kFewestThreads = 128;
constexpr std::int64_t kWarp = 32;
constexpr std::int64_t kFewestStepsPerThread = 8;

std::optional<std::string> refusal(const Planning& planning) {
  const Frame& frame = planning.frame;
  if (frame.reductions.empty()) return "there is no reduction";
  if (!frame.broadcast_back.valid()) return std::nullopt;
  return fmt::format("{} spreads a reduction's result over the reduced axis again",
                     planning.graph[frame.broadcast_back].name);
}

/// Spreads the reduction over blocks too, if the kept axis alone would leave most of the GPU idle.
AxisId peel_blocks(ReferenceSchedule& reference, const Target& target, std::int64_t blocks,
                   std::int64_t steps) {
  std::int64_t ways = 1;
  while (blocks * ways < target.multiprocessors && steps / ways >= 2 * kFewestStepsPerThread) ways *= 2;
  return reference.peel_outer(reference.reduced, ways,
                              fmt::format("the kept axis fills at most {} of the {}'s {} multiprocessors, "
                                          "and each thread has up to {} steps to share out",
                                          blocks, target.name, target.multiprocessors, steps));
}

std::optional<Objection> objection(const Planning& planning) {
  const auto text = refusal(planning);
  if (!text) return std::nullopt;
  return Objection{.text = *text};
}
void schedule(Scheduling to, const Planning& planning, Parameters&) {
  const Frame& frame = planning.frame;
  ReferenceSchedule reference(to, planning);
  const VectorPlan& vectors = reference.vectors;
  const std::int64_t kept =
      planning.sizes.magnitude(extent_of(planning.graph, frame.kept), "it shapes the block");
  const std::int64_t reduced =
      planning.sizes.magnitude(extent_of(planning.graph, frame.reduced), "it shapes the block");
  using enum ParallelType;

  if (frame.is_inner) {
    const std::int64_t row_vectors = std::max<std::int64_t>(reduced / vectors.width, 1);
    const std::int64_t across = std::min(row_vectors, kMostThreads);
    const std::int64_t rows = std::clamp<std::int64_t>(kFewestThreads / across, 1, kept);
    const AxisId lanes =
        reference.peel(reference.reduced, vectors.width, "each thread reads a vector at a time");
    const AxisId x = reference.peel(
        reference.reduced, across,
        fmt::format("a row has up to {} vectors, which {} threads share", row_vectors, across));
    const AxisId y =
        reference.peel(reference.kept, rows, fmt::format("rows are short, so {} of them fill a block", rows));
    const AxisId parts = peel_blocks(reference, planning.target, kept / rows, row_vectors / across);
    reference.finish({{reference.kept, BIDx},
                      {y, TIDy},
                      {parts, BIDy},
                      {x, TIDx},
                      {reference.reduced, Serial},
                      {lanes, Unroll}});
    return;
  }
  const std::int64_t column_vectors = std::max<std::int64_t>(kept / vectors.width, 1);
  const std::int64_t across = std::min(column_vectors, kWarp);
  const std::int64_t down = std::min(kMostThreads / across, reduced);
  const AxisId lanes = reference.peel(reference.kept, vectors.width, "each thread keeps a vector of columns");
  const AxisId x =
      reference.peel(reference.kept, across, fmt::format("{} threads read neighbouring vectors", across));
  const AxisId y = reference.peel(
      reference.reduced, down, fmt::format("{} threads share the up to {} rows of a column", down, reduced));
  const AxisId parts = peel_blocks(reference, planning.target, column_vectors / across, reduced / down);
  reference.finish({{reference.kept, BIDx},
                    {x, TIDx},
                    {parts, BIDy},
                    {y, TIDy},
                    {reference.reduced, Serial},
                    {lanes, Unroll}});
}

}  // namespace

extern const Scheduler kReduction = {"reduction", objection, schedule};

}  // namespace fusestep
