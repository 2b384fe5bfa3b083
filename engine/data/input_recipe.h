#pragma once

#include <cstdint>
#include <vector>

#include "engine/ir/bindings.h"

namespace fusestep {

/// What a storage is filled with.
struct Fill {
  enum class Kind : std::uint8_t {
    Normal,   ///< Mean `first`, standard deviation `second`.
    Uniform,  ///< In [`first`, `second`).
    Integer,  ///< Whole numbers in [`first`, `second`).
    Ramp,     ///< Element i is `first` + i x `second`; a constant has `second` 0.
    Values,   ///< `values`, one for each element of the storage.
  };
  Kind kind = Kind::Normal;
  double first = 0;
  double second = 1;
  std::vector<Number> values;
};

/// How a script makes one input. Nothing is generated until a run needs it.
struct InputRecipe {
  Argument argument;
  std::int64_t storage_elements = 0;
  Fill fill;

  /// Inputs with one stream are views of one storage, and hold the same random numbers.
  int stream = 0;

  /// For a scalar that the script passes inside a list, its place in that list. The list has one input file.
  int list_entry = -1;
};

}  // namespace fusestep
