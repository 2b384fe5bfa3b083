#pragma once

#include <span>

#include "engine/reference/bounded.h"

/// Sums and products of floats, whose rounding depends on an order that the kernel is free to choose.
namespace fusestep::reference {

/// Each addition errs by up to half a unit in the last place of a partial sum. If all of them fell the same
/// way, the bound would hide a lost term from about 4,000 terms on, and no real sum comes near that. So the
/// errors count as a random walk, plus the drift that these very terms show when they are added one by one.
/// Small whole numbers add exactly.
Real bounded_sum(std::span<const Real> terms, Precision precision);

/// One unit in the last place for each factor. It is open if some order would overflow and another would not.
Real bounded_product(std::span<const Real> factors, Precision precision);

}  // namespace fusestep::reference
