#pragma once

#include <cstdint>

#include "engine/trace/trace.h"

// Where a debugger's commands lead in a trace, whose steps nest as calls do.

namespace fusestep::viz {

/// Replays come and go too quickly to name, so they count as scheduling.
inline Stage phase_of(const Step& step) { return step.stage == Stage::Replay ? Stage::Schedule : step.stage; }

enum class Stride : std::uint8_t {
  In,    ///< To the very next step, even if that is a part of another.
  Over,  ///< Past any parts.
  Out,   ///< Out of the enclosing step or, if there is none, out of the stage.
};

/// `way` is 1 or -1. It stops at either end of the trace, which must not be empty.
int step_from(const Trace& trace, int step, Stride stride, int way);

/// The step of `now` that is most like `step` of `before`, which was compiled from an earlier text. -1 if
/// `now` does not even have its stage.
int corresponding_step(const Trace& before, int step, const Trace& now);

}  // namespace fusestep::viz
