#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/ir/data_type.h"

namespace fusestep {

using Shape = std::vector<std::int64_t>;

/// A tensor in the host's memory, byte for byte as a device holds it.
///
/// An element has three addresses: its *index*, with one entry per dimension; its *position*, which counts
/// the indices in row-major order; and its *slot* in the storage, which is `offset` + index . `strides`.
/// Elements may share a slot.
struct HostTensor {
  DataType type = DataType::Float;
  Shape sizes;
  Shape strides;
  std::int64_t offset = 0;
  std::vector<std::byte> storage;

  /// Row-major zeros.
  static HostTensor zeros(DataType type, const Shape& sizes);

  /// Zeros in the smallest storage that holds this layout.
  static HostTensor zeros(DataType type, const Shape& sizes, const Shape& strides);

  /// Row-major, with one value for each element.
  static HostTensor of(DataType type, const Shape& sizes, const std::vector<Number>& values);

  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] std::int64_t slot_of(std::int64_t position) const;

  [[nodiscard]] Number load(std::int64_t slot) const;

  /// Converts `value` to the tensor's type.
  void store(std::int64_t slot, Number value);

  [[nodiscard]] Number at(std::int64_t position) const { return load(slot_of(position)); }

  /// Every element, in row-major order.
  [[nodiscard]] std::vector<Number> values() const;
};

/// Visits the slots of a layout in row-major order, without a division for each.
class SlotWalk {
 public:
  SlotWalk(const Shape& sizes, const Shape& strides, std::int64_t offset = 0);
  explicit SlotWalk(const HostTensor& tensor) : SlotWalk(tensor.sizes, tensor.strides, tensor.offset) {}

  /// The current slot; moves on to the next element.
  std::int64_t next() {
    const std::int64_t current = slot_;
    for (Wheel& wheel : wheels_) {
      slot_ += wheel.stride;
      if (++wheel.index < wheel.size) break;
      slot_ -= wheel.size * wheel.stride;
      wheel.index = 0;
    }
    return current;
  }

 private:
  struct Wheel {
    std::int64_t size;
    std::int64_t stride;
    std::int64_t index;
  };
  std::vector<Wheel> wheels_;  // The fastest first.
  std::int64_t slot_;
};

/// The product of the sizes. One that does not fit in 64 bits is bad input.
std::int64_t element_count(const Shape& sizes);

Shape row_major_strides(const Shape& sizes);

/// How many slots lie between a layout's first element and its last, both included.
std::int64_t slots_spanned(const Shape& sizes, const Shape& strides);

Shape index_at(std::int64_t position, const Shape& sizes);

/// Copies the elements of `source`, converted, into `target`, which has the same sizes.
void copy_elements(const HostTensor& source, HostTensor& target);

/// With enough digits to tell the value from its neighbours in `type`: `0.1`, `-3`, `true`, `nan`.
std::string number_text(Number value, DataType type);

}  // namespace fusestep
