#pragma once

#include <string>

#include "engine/lower/kernel.h"
#include "engine/transform/scheduling.h"

namespace fusestep {

/// Turns any legal schedule into a kernel, and throws bad input for an illegal one. There is one lowering: it
/// does not know which scheduler, or which script, made the schedule.
Kernel lower(Schedule schedule, std::string name, GuardedSizes& sizes, Trace& trace);

}  // namespace fusestep
