#pragma once

#include "engine/segment/merger.h"
#include "engine/segment/overrides.h"

namespace fusestep {

/// Turns the final groups into segments: gives each its own copies of the ops that it recomputes, settles its
/// scheduler and places its views. Only now are the ids known that steps refer to, so it also writes the
/// steps, from the offer of the `whole` graph and the merger's attempts.
Segmentation assemble(Merger& merger, Attempt whole, const Overrides& overrides, Bindings& bindings,
                      Trace& trace);

}  // namespace fusestep
