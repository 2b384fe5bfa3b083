#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "engine/ir/bindings.h"
#include "engine/lower/kernel.h"

namespace fusestep::property {

struct Simulation {
  /// By output and offset: a hash of the ops and the input elements that the stored value was made from. It
  /// is the same under every right schedule.
  std::map<std::pair<int, std::int64_t>, std::uint64_t> outputs;

  std::string problem;  ///< The first race, or the first access outside a buffer.
};

/// Runs a lowered kernel on hashes in place of numbers, with all threads in step.
///
/// This needs no NVRTC, so it affords many more cases than the virtual GPU. It also sees what a run by warps
/// may hide: two threads that touch one element with no barrier between, and a lost term of a maximum.
Simulation simulate(const Kernel& kernel, const Bindings& bindings);

}  // namespace fusestep::property
