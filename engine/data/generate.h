#pragma once

#include <cstdint>

#include "engine/data/host_tensor.h"
#include "engine/data/input_recipe.h"

namespace fusestep {

/// What one slot of a recipe's storage holds. It depends on nothing but the seed, the stream and the slot,
/// and uses only arithmetic that IEEE 754 fixes, so every machine gives the same bits.
Number generate_slot(const InputRecipe& recipe, std::uint64_t seed, std::int64_t slot);

/// The input with its whole storage, gaps included. A scalar is a 0-d tensor.
HostTensor generate(const InputRecipe& recipe, std::uint64_t seed);

}  // namespace fusestep
