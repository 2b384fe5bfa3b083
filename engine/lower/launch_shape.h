#pragma once

#include <array>

#include "engine/ir/bindings.h"
#include "engine/lower/loop_model.h"

namespace fusestep {

constexpr int kWarpSize = 32;
constexpr std::array kBlockIndices = {ParallelType::BIDx, ParallelType::BIDy, ParallelType::BIDz};
constexpr std::array kThreadIndices = {ParallelType::TIDx, ParallelType::TIDy, ParallelType::TIDz};

/// Each launch dimension is the largest extent that is bound to it. The block's are constants, so that
/// buffers and reductions have fixed sizes; a guard keeps the extents within them.
struct LaunchShape {
  std::array<Scalar, 3> grid = {1, 1, 1};
  std::array<int, 3> block = {1, 1, 1};

  [[nodiscard]] Scalar extent(ParallelType type) const;
  [[nodiscard]] int threads() const { return block[0] * block[1] * block[2]; }
};

/// Throws bad input for a shape that no GPU launches.
LaunchShape launch_shape(const LoopModel& model, GuardedSizes& sizes);

/// Int32 if every offset and every index of an axis stays below 2^31, and Int otherwise.
DataType index_type(const LoopModel& model, GuardedSizes& sizes);

}  // namespace fusestep
