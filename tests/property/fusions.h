#pragma once

#include <cstdint>

#include "engine/frontend/script.h"
#include "tests/property/random.h"

namespace fusestep::property {

enum class Family : std::uint8_t {
  Any,        ///< Tensors may have several consumers, and there may be several outputs.
  Views,      ///< The same, with reshape, slice, pad, cat, tile and empty tensors.
  Large,      ///< The same again, with sizes at which the automatic schedulers change their plans.
  Chain,      ///< No reduction, one output, and each tensor has one consumer.
  Reduction,  ///< A chain whose last op, and no other, reduces.
};

/// A fusion with its inputs, and no schedule. Every tensor is called `T` and its id, and leads to an
/// output. The data are small whole numbers above 0, so that an element that is lost or counted twice shows.
Script random_fusion(Random& random, Family family);

std::vector<Argument> arguments_of(const Script& script);

}  // namespace fusestep::property
