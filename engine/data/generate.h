#pragma once

#include <cstdint>

#include "engine/data/host_tensor.h"
#include "engine/data/input_recipe.h"

namespace fusestep {

/// The input with its whole storage, gaps included. A scalar is a 0-d tensor.
///
/// What a slot holds depends on nothing but the seed, the recipe's stream and the slot, and comes from
/// arithmetic that IEEE 754 fixes, so every machine gives the same bytes.
HostTensor generate(const InputRecipe& recipe, std::uint64_t seed);

}  // namespace fusestep
