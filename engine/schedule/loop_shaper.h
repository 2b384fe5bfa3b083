#pragma once

#include <string_view>
#include <vector>

#include "engine/transform/scheduling.h"

namespace fusestep {

/// Splits, merges and nests one tensor's loops, naming them by their axes, since their places keep moving.
/// An invalid axis stands for a loop of one step, and is passed over.
class LoopShaper {
 public:
  LoopShaper(Scheduling to, TensorId tensor) : to_(to), tensor_(tensor) {}

  /// One loop of the axes, which are listed slowest first.
  AxisId merge(const std::vector<AxisId>& axes, std::string_view why);

  /// Splits an inner axis of `factor` off `axis`, which becomes the outer one.
  AxisId peel(AxisId& axis, std::int64_t factor, std::string_view why);

  /// Splits an outer axis of `factor` off `axis`, which becomes the inner one.
  AxisId peel_outer(AxisId& axis, std::int64_t factor, std::string_view why);

  /// Puts these loops first, in this order, and binds them. Returns how many there are.
  int nest(std::vector<LoopAxis> loops, std::string_view why);

  [[nodiscard]] int place_of(AxisId axis) const;

 protected:
  Scheduling to_;
  TensorId tensor_;

 private:
  [[nodiscard]] AxisId axis_at(int place) const { return to_.graph()[tensor_].loop[place].axis; }
};

}  // namespace fusestep
