#pragma once

#include <cstdint>
#include <memory>

#include "engine/device/device.h"

namespace fusestep {

struct VirtualGpuOptions {
  /// A launch hangs if no block starts or finishes within this much work, which is about one unit for each
  /// instruction that a warp executes.
  std::int64_t work_limit = 1'000'000'000;
};

std::unique_ptr<Device> open_virtual_gpu(const VirtualGpuOptions& options);

}  // namespace fusestep
