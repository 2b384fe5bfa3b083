#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/ir/scalar.h"

namespace fusestep {

struct KernelParameter {
  enum class Kind : std::uint8_t {
    Input,      ///< A pointer to the first element of the segment's input `index`.
    Output,     ///< The same for its output `index`.
    Value,      ///< `value`, converted to `type`.
    Workspace,  ///< A pointer to `value` elements of `type` that only this launch uses.
    Counters,   ///< A workspace that starts as zeros.
  };
  Kind kind = Kind::Value;
  std::string name;
  DataType type = DataType::Int;
  int index = 0;
  Scalar value;
};

/// All that the host needs to launch a kernel, for any inputs that keep the guards.
struct LaunchPlan {
  std::string kernel_name;
  std::vector<KernelParameter> parameters;
  std::array<Scalar, 3> grid = {1, 1, 1};
  std::array<int, 3> block = {1, 1, 1};
  std::int64_t dynamic_shared_bytes = 0;
};

}  // namespace fusestep
