#include "engine/schedule/loop_shaper.h"

#include <ranges>

#include "engine/support/containers.h"
#include "engine/transform/primitives.h"

namespace fusestep {
namespace {

std::string_view why_bound(ParallelType type, const IterDomain& axis) {
  if (is_block_index(type))
    return axis.is_reduction() ? "each block reduces a part" : "no step of it needs another's results";
  if (type == ParallelType::TIDx) return "neighbouring threads then touch neighbouring addresses";
  if (is_thread_index(type)) return "it fills the block";
  return "it is short, and its buffers then stay in registers";
}

}  // namespace

int LoopShaper::place_of(AxisId axis) const { return index_of(loop_axes(to_.graph()[tensor_]), axis); }

// Innermost first: every contiguous run of inner dimensions is then one axis, whose divisions cancel.
AxisId LoopShaper::merge(const std::vector<AxisId>& axes, std::string_view why) {
  AxisId merged;
  for (const AxisId axis : std::views::reverse(axes)) {
    if (!axis.valid()) continue;
    const int place = std::min(place_of(axis), place_of(merged.valid() ? merged : axis));
    if (merged.valid()) fusestep::merge(to_, tensor_, place_of(axis), place_of(merged), why);
    merged = axis_at(place);
  }
  return merged;
}

AxisId LoopShaper::peel(AxisId& axis, std::int64_t factor, std::string_view why) {
  if (factor == 1 || !axis.valid()) return {};
  const int place = place_of(axis);
  split(to_, tensor_, place, factor, why);
  axis = axis_at(place);
  return axis_at(place + 1);
}

AxisId LoopShaper::peel_outer(AxisId& axis, std::int64_t factor, std::string_view why) {
  if (factor == 1 || !axis.valid()) return {};
  const int place = place_of(axis);
  split(to_, tensor_, place, factor, why, TransformKind::OuterSplit);
  axis = axis_at(place + 1);
  return axis_at(place);
}

int LoopShaper::nest(std::vector<LoopAxis> loops, std::string_view why) {
  std::erase_if(loops, [](LoopAxis loop) { return !loop.axis.valid(); });
  std::vector<std::pair<int, int>> moves;
  for (const LoopAxis loop : loops) moves.emplace_back(place_of(loop.axis), length(moves));
  reorder(to_, tensor_, moves, why);
  for (int index = 0; index < length(loops); ++index) {
    if (loops[index] != to_.graph()[tensor_].loop[index])
      parallelize(to_, tensor_, index, loops[index].parallel,
                  why_bound(loops[index].parallel, to_.graph()[loops[index].axis]));
  }
  return length(loops);
}

}  // namespace fusestep
