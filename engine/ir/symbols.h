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

/// The ids of the tensors whose elements a scalar depends on.
inline std::set<int> element_owners(const Scalar& scalar) {
  std::set<int> owners;
  for (const Scalar& each : symbols_in(scalar)) {
    if (each.as_symbol()->kind == Symbol::Kind::TensorElement) owners.insert(each.as_symbol()->owner);
  }
  return owners;
}

}  // namespace fusestep
