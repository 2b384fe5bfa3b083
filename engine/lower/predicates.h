#pragma once

#include "engine/lower/kernel.h"

namespace fusestep {

/// Turns the statements' conditions into as few `if`s as it can, each as far out as it can, and never around
/// a barrier or a shuffle. Marks the register buffers that may then be read unwritten.
void place_predicates(Kernel& kernel);

}  // namespace fusestep
