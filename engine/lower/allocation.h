#pragma once

#include "engine/lower/kernel.h"
#include "engine/lower/loop_model.h"

namespace fusestep {

/// Sizes the buffer of each tensor that is no input or output. A symbolic extent counts as its present value,
/// under a guard. Throws bad input if a thread's buffers pass the limit on local memory.
std::map<TensorId, Buffer> size_buffers(const LoopModel& model, GuardedSizes& sizes);

/// Lays out shared memory and lists the kernel's parameters, from its finished body. Throws bad input if
/// a block needs more than `shared_limit` bytes.
void plan_memory(Kernel& kernel, std::int64_t shared_limit);

}  // namespace fusestep
