#pragma once

#include <vector>

#include "engine/ir/bindings.h"
#include "engine/ir/schedule_call.h"
#include "engine/schedule/target.h"
#include "engine/transform/scheduling.h"

namespace fusestep {

/// Makes a script's scheduling calls in order. `tensors` gives, for each tensor of the script's graph, the
/// one in the schedule's. An illegal call throws bad input at its place in the script.
void apply_calls(Scheduling to, const std::vector<ScheduleCall>& calls, IdVector<TensorId, TensorId> tensors,
                 GuardedSizes& sizes, const Target& target);

}  // namespace fusestep
