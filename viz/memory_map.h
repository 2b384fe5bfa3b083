#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/pipeline/compile.h"
#include "viz/picture.h"

// How a tensor lies in global memory: which of its elements each slot of its storage holds.

namespace fusestep::viz {

struct StoredTensor {
  TensorRef ref;
  std::string role;  ///< "input", "output" or "crosses a cut".
  DataType type = DataType::Float;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
  std::int64_t offset = 0;
  std::string summary;  ///< Its `layout_summary`.

  /// From the start of the storage to the last element.
  [[nodiscard]] std::int64_t slots() const;

  /// How many elements each stored one stands for, along the dimensions of stride 0.
  [[nodiscard]] std::int64_t repeats() const;
};

/// The inputs, the tensors that cross a cut, and the outputs, as far as compilation got.
std::vector<StoredTensor> stored_tensors(const Compilation& compilation);

/// A sentence on the whole storage: its offset, gaps, overlap and repeats.
std::string layout_summary(const StoredTensor& tensor);

struct Slot {
  std::int64_t elements = 0;                       ///< Repeats along a stride of 0 count as one.
  std::vector<std::vector<std::int64_t>> indices;  ///< Of the first few.
};

struct SlotRange {
  std::vector<Slot> slots;
  bool complete = true;  ///< False if so many elements overlap here that counting them was given up.
};

/// The work grows with the elements in these slots, and not with the size of the tensor.
SlotRange slots_from(const StoredTensor& tensor, std::int64_t first, std::int64_t count);

/// The storage cut into rows, which line up with the tensor's own if those fit.
struct MemoryGrid {
  std::int64_t columns = 1;
  std::int64_t rows = 0;
  std::int64_t rows_in_sight = 0;
  Point cell;
  float gutter = 0;  ///< For the number of each row's first slot.
};

MemoryGrid memory_grid(const StoredTensor& tensor, Point room);

/// Each slot is a hotspot. Its hue stands for all of its element's index but the last entry, and its
/// brightness for that entry.
Picture paint_memory(const StoredTensor& tensor, const MemoryGrid& grid, std::int64_t first_row,
                     const Palette& palette);

}  // namespace fusestep::viz
