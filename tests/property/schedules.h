#pragma once

#include "tests/property/draft.h"
#include "tests/property/random.h"

/// Ways to schedule a random fusion. All but the first are legal by construction, and require each move.
namespace fusestep::property {

/// Tries calls of every kind, in roughly the order in which a person would, and keeps those that are
/// accepted.
void schedule_anyhow(Draft& draft, Random& random);

/// Transforms, caches and inlines, and binds nothing: one thread sees every value.
void schedule_serially(Draft& draft, Random& random);

/// Gives each tensor loops and threads of its own, and passes all values through shared memory.
void schedule_through_shared_memory(Draft& draft, Random& random);

/// For `Family::Chain`: spreads the output over blocks and threads, and makes the rest follow.
void schedule_like_output(Draft& draft, Random& random);

/// For `Family::Reduction`: the same, with threads and blocks on the reduction axes too, and rfactor.
void schedule_reduction(Draft& draft, Random& random);

}  // namespace fusestep::property
