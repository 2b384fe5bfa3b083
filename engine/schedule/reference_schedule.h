#pragma once

#include <string_view>
#include <vector>

#include "engine/schedule/scheduler.h"
#include "engine/schedule/vectorization.h"

namespace fusestep {

/// The part that all schedulers share. A scheduler shapes the loops of its reference, which it names by their
/// axes; `finish` spreads them over the fusion.
class ReferenceSchedule {
 public:
  /// Caches the inputs and outputs, since only a copy can be vectorized, plans the vectors, and merges the
  /// reference's kept axes into one loop and its reduced axes into another.
  ReferenceSchedule(Scheduling to, const Planning& planning);

  VectorPlan vectors;

  AxisId kept;     ///< Invalid if there are no such axes.
  AxisId reduced;  ///< The same.

  /// Splits an inner axis of `factor` off `axis`, which becomes the outer one. A factor of 1 gives no axis.
  AxisId peel(AxisId& axis, std::int64_t factor, std::string_view why);

  /// Splits an outer axis of `factor` off `axis`, which becomes the inner one.
  AxisId peel_outer(AxisId& axis, std::int64_t factor, std::string_view why);

  /// Nests and binds `loops` as they are listed, leaving out invalid axes; then propagates, vectorizes and
  /// inlines. If vectors are planned, the last loop is theirs.
  void finish(std::vector<LoopAxis> loops);

 private:
  [[nodiscard]] int place_of(AxisId axis) const;
  AxisId merge_all(const std::vector<AxisId>& axes, std::string_view why);
  void follow_views(IdVector<TensorId, std::vector<int>>& loops);
  void vectorize(const IdVector<TensorId, std::vector<int>>& loops, int lanes_loop);

  Scheduling to_;
  TensorId reference_;
  std::vector<TensorId> behind_views_;
};

}  // namespace fusestep
