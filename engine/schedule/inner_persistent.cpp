// Softmax and the norms: a row stays in its block's registers from one pass over it to the next, as
// [blockIdx.x, threadIdx.y, threadIdx.x, batch, vector]. An outer split makes the batch, and so each buffer,
// a constant.

#include <fmt/format.h>

#include <algorithm>

#include "engine/schedule/reference_schedule.h"

namespace fusestep {
namespace {

constexpr std::int64_t kBestThreads = 128;
constexpr std::int64_t kMostThreads = 512;
constexpr std::int64_t kBestBatch = 4;

std::optional<std::string> refusal(const Planning& planning) {
  const Frame& frame = planning.frame;
  if (frame.reductions.empty()) return "there is no reduction";
  if (!frame.is_inner)
    return fmt::format("{} does not reduce the innermost axis in memory",
                       planning.graph[frame.reference].name);
  const Scalar row = extent_of(planning.graph, frame.reduced);
  const std::int64_t bytes = std::max(frame.persistent_bytes, size_in_bytes(DataType::Float));
  if (planning.sizes.at_most(row, planning.target.persistent_bytes_per_block() / bytes,
                             "a row must fit in registers"))
    return std::nullopt;
  return fmt::format("a row of {} elements needs {} bytes on chip, and a block has {}",
                     planning.sizes.shown(row), planning.sizes.shown(row * bytes),
                     planning.target.persistent_bytes_per_block());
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
  const std::int64_t row =
      planning.sizes.magnitude(extent_of(planning.graph, frame.reduced), "it shapes the block");
  const std::int64_t row_vectors = std::max<std::int64_t>(row / vectors.width, 1);
  const std::int64_t batch = std::max(std::clamp<std::int64_t>(row_vectors / kBestThreads, 1, kBestBatch),
                                      row_vectors / kMostThreads);
  const std::int64_t rows = std::clamp<std::int64_t>(
      kBestThreads * batch / row_vectors, 1,
      planning.sizes.magnitude(extent_of(planning.graph, frame.kept), "it shapes the block"));

  const AxisId lanes =
      reference.peel(reference.reduced, vectors.width, "each thread reads a vector at a time");
  const AxisId held = reference.peel_outer(
      reference.reduced, batch,
      fmt::format("a row has up to {} vectors, so each thread holds {}", row_vectors, batch));
  const AxisId y =
      reference.peel(reference.kept, rows, fmt::format("rows are short, so {} of them fill a block", rows));
  using enum ParallelType;
  reference.finish(
      {{reference.kept, BIDx}, {y, TIDy}, {reference.reduced, TIDx}, {held, Unroll}, {lanes, Unroll}});
}

}  // namespace

extern const Scheduler kInnerPersistent = {"inner_persistent", objection, schedule};

}  // namespace fusestep
