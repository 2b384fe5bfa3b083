#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "engine/data/comparison.h"
#include "engine/data/host_tensor.h"
#include "engine/data/memory.h"
#include "engine/reference/bounded.h"

namespace fusestep::reference {

using Reals = std::vector<Real>;
using Integers = std::vector<Integer>;

/// Reals for the floating types; Integers for the others, Bool included.
using Cells = std::variant<Reals, Integers>;

/// A tensor as the reference holds it: a strided view of cells that never change, so that broadcasting,
/// permuting and slicing copy nothing.
struct Array {
  DataType type = DataType::Float;
  Shape sizes;
  Shape strides;
  std::int64_t offset = 0;
  std::shared_ptr<const Cells> cells;

  [[nodiscard]] int rank() const { return static_cast<int>(sizes.size()); }
  [[nodiscard]] SlotWalk walk() const { return {sizes, strides, offset}; }
};

/// Room for `count` cells, if memory allows.
template <typename Vector>
Vector reserve_cells(std::int64_t count) {
  require_memory(static_cast<double>(count) * sizeof(typename Vector::value_type), "the reference's tensor");
  Vector cells;
  cells.reserve(count);
  return cells;
}

/// `cells` are in row-major order.
Array dense(DataType type, const Shape& sizes, Cells cells);

/// A 0-d array.
Array constant(Number value, DataType type);

/// A view in which dimensions of size 1 repeat to reach `sizes`. A 0-d array stretches to any rank.
Array stretch(Array array, const Shape& sizes);

/// A view without the repeats: each dimension of stride 0 has size 1.
Array compact(Array array);

/// What a cast gives. Rounding is monotonic, so a cast is exact except where the bounds lie across a tie.
Array cast_to(const Array& array, DataType type);

Array from_host(const HostTensor& tensor);
Expected to_expected(const Array& array);

}  // namespace fusestep::reference
