#pragma once

#include <string>

#include "tests/property/random.h"

namespace fusestep::property {

/// The text of a valid script whose ops are drawn from every family that fusestep knows: pointwise, views,
/// reductions, statistics, scans, sorts, lookups, random numbers, matrix products, attention, narrow casts
/// and in-place outputs. Its tensors have several readers, so that many cuts could form a cycle.
std::string random_model(Random& random);

}  // namespace fusestep::property
