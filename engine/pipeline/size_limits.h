#pragma once

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"

namespace fusestep {

/// What to tell the user when an automatic scheduler, or the lowering of its schedule, refused `scheduled`
/// as bad input. The user wrote no schedule, so unless the tensors are too large for one launch, which is
/// then said in terms of the script, the error is fusestep's fault.
Error blame_automatic_schedule(const Error& error, const Graph& scheduled, const Bindings& bindings);

}  // namespace fusestep
