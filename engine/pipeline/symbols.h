#pragma once

#include <set>

#include "engine/ir/scalar.h"

namespace fusestep {

/// The symbols that a scalar depends on.
inline std::set<Scalar> symbols_in(const Scalar& scalar) {
  std::set<Scalar> symbols;
  substitute(scalar, [&](const Scalar& symbol) { return *symbols.insert(symbol).first; });
  return symbols;
}

}  // namespace fusestep
