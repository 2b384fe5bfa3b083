#pragma once

#include <string_view>
#include <vector>

#include "engine/ir/plain_sizes.h"
#include "engine/schedule/loop_shaper.h"
#include "engine/schedule/scheduler.h"
#include "engine/schedule/vectorization.h"
#include "engine/transform/propagate.h"

namespace fusestep {

constexpr Range kThreadCounts = {1, 1024};
constexpr Range kUnrollFactors = {1, 16};

/// The part that all schedulers with a frame share. A scheduler shapes the loops of its reference, which it
/// names by their axes; `finish` spreads them over the fusion.
class ReferenceSchedule : public LoopShaper {
 public:
  /// Caches the inputs and outputs, since only a copy can be vectorized.
  ReferenceSchedule(Scheduling to, const Planning& planning, Parameters& parameters);

  /// The copy in the frame that loads this input, or the output itself.
  [[nodiscard]] TensorId copy_for(TensorId stored) const;

  /// Copies the inputs to shared memory, from where their loads then read. Comes before `choose_vectors`.
  void stage(const std::vector<TensorId>& inputs);

  /// Chooses the parameter `vector_width`: the widest that a tensor allows along `inner`, up to `most`.
  std::int64_t choose_vectors(const InnerLoops& inner, std::int64_t most = kMostLanes);

  /// Nests the loops as they are listed, leaving out invalid axes, and replays them on the other tensors.
  void propagate(const std::vector<AxisId>& loops);

  /// From now on the tensor follows nobody: the scheduler shapes and binds its loops, the lanes at `lanes`.
  void set_apart(TensorId tensor, int lanes) { apart_[tensor] = lanes; }

  /// Propagates and binds `loops`, then vectorizes and inlines. If there are vectors, the last loop is
  /// theirs.
  void finish(std::vector<LoopAxis> loops);

 private:
  [[nodiscard]] std::vector<TensorId> followers() const;
  void follow_views(LoopCorrespondence& loops);
  void unroll_staging();
  void vectorize(const LoopCorrespondence& loops, int lanes_loop);

  GuardedSizes& sizes_;
  Parameters& parameters_;
  std::map<TensorId, TensorId> loads_;
  std::vector<TensorId> behind_views_;
  std::vector<TensorId> staged_;
  std::map<TensorId, int> apart_;
  VectorPlan vectors_;
};

}  // namespace fusestep
