#pragma once

#include <set>

#include "viz/timeline.h"

namespace fusestep::viz {

/// What the events of one replay add up to by some step. Outside a replay, everything is empty.
struct ReplayProgress {
  const ReplayEvent* begin = nullptr;    ///< Both point into the trace.
  const ReplayEvent* current = nullptr;  ///< Null for a part that is no event.

  std::set<AxisId> marked;           ///< Of the model.
  std::set<TransformId> influenced;  ///< Of the model, as is `skipped`.
  std::set<TransformId> skipped;
  std::set<TransformId> applied;  ///< Of the target, as is `reused`.
  std::set<TransformId> reused;
  AxisPairs mapped;   ///< Where the forward pass starts.
  AxisPairs matched;  ///< The loops that line up in the end.
};

ReplayProgress replay_progress(const Trace& trace, ReplaySteps replay, int step);

}  // namespace fusestep::viz
