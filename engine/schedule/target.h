#pragma once

#include <cstdint>
#include <string_view>

namespace fusestep {

/// The GPU that the schedulers plan for.
struct Target {
  std::string_view name = "H100";
  std::int64_t multiprocessors = 132;
  std::int64_t threads_per_multiprocessor = 2048;

  /// Half of a multiprocessor's registers; the rest is left for computing.
  std::int64_t persistent_bytes_per_block = 128 * 1024;
};

}  // namespace fusestep
