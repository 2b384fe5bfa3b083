#pragma once

#include <string>

#include "engine/lower/kernel.h"
#include "engine/transform/scheduling.h"

namespace fusestep {

/// Turns any legal schedule into a kernel, and throws bad input for an illegal one. There is one lowering: it
/// does not know which scheduler, or which script, made the schedule. `shared_limit` is the most shared
/// memory, in bytes, that the target gives a block.
Kernel lower(Schedule schedule, std::string name, GuardedSizes& sizes, Trace& trace,
             std::int64_t shared_limit = 227 * 1024);

}  // namespace fusestep
