#pragma once

#include <array>
#include <string_view>

namespace fusestep::nvfuser {

/// The scripts' names for ParallelType and MemoryType, in the order of those enumerations. A `grid` axis is
/// blockIdx, and a `block` axis threadIdx.
inline constexpr auto kParallelTypeNames =
    std::to_array<std::string_view>({"serial", "grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z",
                                     "unroll", "unswitch", "vectorize"});
inline constexpr auto kMemoryTypeNames = std::to_array<std::string_view>({"local", "shared", "global"});

}  // namespace fusestep::nvfuser
