#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace fusestep {

/// What the driver says of a GPU.
struct GpuProperties {
  std::string name;    ///< Such as "NVIDIA H100 80GB HBM3".
  int capability = 0;  ///< 90 is sm_90.
  std::int64_t multiprocessors = 0;
  std::int64_t threads_per_multiprocessor = 0;
  std::int64_t registers_per_multiprocessor = 0;
  std::int64_t shared_bytes_per_block = 0;  ///< The most that a kernel can ask for.
  std::int64_t l2_bytes = 0;
};

/// Of the GPU that `open_gpu` would open. Nothing if there is none that can be used: opening it says why.
std::optional<GpuProperties> present_gpu();

}  // namespace fusestep
