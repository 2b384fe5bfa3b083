#include "engine/data/host_tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/data/memory.h"
#include "engine/support/containers.h"
#include "engine/support/error.h"

namespace fusestep {
namespace {

template <typename Stored>
Stored read_slot(const std::vector<std::byte>& storage, std::int64_t slot) {
  Stored value;
  std::memcpy(&value, storage.data() + slot * sizeof(Stored), sizeof(Stored));
  return value;
}

template <typename Stored>
void write_slot(std::vector<std::byte>& storage, std::int64_t slot, Stored value) {
  std::memcpy(storage.data() + slot * sizeof(Stored), &value, sizeof(Stored));
}

Error too_many_elements(const Shape& sizes) {
  return bad_input(fmt::format("a tensor of shape {} is too big for memory", sizes));
}

}  // namespace

HostTensor HostTensor::zeros(DataType type, const Shape& sizes) {
  return zeros(type, sizes, row_major_strides(sizes));
}

HostTensor HostTensor::zeros(DataType type, const Shape& sizes, const Shape& strides) {
  const std::int64_t slots = slots_spanned(sizes, strides);
  require_memory(static_cast<double>(slots) * size_in_bytes(type),
                 fmt::format("a tensor of shape {}", sizes));
  return {type, sizes, strides, 0, std::vector<std::byte>(slots * size_in_bytes(type))};
}

HostTensor HostTensor::of(DataType type, const Shape& sizes, const std::vector<Number>& values) {
  HostTensor tensor = zeros(type, sizes);
  ensure(std::ssize(values) == tensor.count(), "there is one value for each element");
  for (std::int64_t slot = 0; slot < std::ssize(values); ++slot) tensor.store(slot, values[slot]);
  return tensor;
}

std::int64_t HostTensor::count() const { return element_count(sizes); }

std::int64_t HostTensor::slot_of(std::int64_t position) const {
  std::int64_t slot = offset;
  for (int dim = length(sizes) - 1; dim >= 0; --dim) {
    slot += position % sizes[dim] * strides[dim];
    position /= sizes[dim];
  }
  return slot;
}

Number HostTensor::load(std::int64_t slot) const {
  switch (type) {
    case DataType::Bool: return std::int64_t{read_slot<std::uint8_t>(storage, slot)};
    case DataType::Int32: return std::int64_t{read_slot<std::int32_t>(storage, slot)};
    case DataType::Int: return read_slot<std::int64_t>(storage, slot);
    case DataType::Half: return double{from_half_bits(read_slot<std::uint16_t>(storage, slot))};
    case DataType::BFloat16: return double{from_bfloat16_bits(read_slot<std::uint16_t>(storage, slot))};
    case DataType::Float: return double{read_slot<float>(storage, slot)};
    case DataType::Float8_e4m3fn:
    case DataType::Float8_e5m2: return double{from_float8_bits(read_slot<std::uint8_t>(storage, slot), type)};
    case DataType::Double: break;
  }
  return read_slot<double>(storage, slot);
}

void HostTensor::store(std::int64_t slot, Number value) {
  value = convert(value, type);
  const auto single = [&] { return static_cast<float>(as_double(value)); };
  switch (type) {
    case DataType::Bool: return write_slot(storage, slot, static_cast<std::uint8_t>(as_integer(value)));
    case DataType::Int32: return write_slot(storage, slot, static_cast<std::int32_t>(as_integer(value)));
    case DataType::Int: return write_slot(storage, slot, as_integer(value));
    case DataType::Half: return write_slot(storage, slot, to_half_bits(single()));
    case DataType::BFloat16: return write_slot(storage, slot, to_bfloat16_bits(single()));
    case DataType::Float: return write_slot(storage, slot, single());
    case DataType::Float8_e4m3fn:
    case DataType::Float8_e5m2: return write_slot(storage, slot, to_float8_bits(single(), type));
    case DataType::Double: return write_slot(storage, slot, as_double(value));
  }
}

std::vector<Number> HostTensor::values() const {
  std::vector<Number> all(count());
  SlotWalk walk(*this);
  for (Number& value : all) value = load(walk.next());
  return all;
}

SlotWalk::SlotWalk(const Shape& sizes, const Shape& strides, std::int64_t offset) : slot_(offset) {
  for (int dim = length(sizes) - 1; dim >= 0; --dim) {
    if (sizes[dim] > 1) wheels_.push_back({sizes[dim], strides[dim], 0});
  }
}

std::int64_t element_count(const Shape& sizes) {
  if (contains(sizes, 0)) return 0;
  std::int64_t count = 1;
  for (const std::int64_t size : sizes) {
    if (__builtin_mul_overflow(count, size, &count)) throw too_many_elements(sizes);
  }
  return count;
}

Shape row_major_strides(const Shape& sizes) {
  Shape strides(sizes.size(), 1);
  for (int dim = length(sizes) - 1; dim > 0; --dim) {
    if (__builtin_mul_overflow(strides[dim], std::max<std::int64_t>(sizes[dim], 1), &strides[dim - 1])) {
      throw too_many_elements(sizes);
    }
  }
  return strides;
}

std::int64_t slots_spanned(const Shape& sizes, const Shape& strides) {
  if (contains(sizes, 0)) return 0;
  std::int64_t slots = 1;
  for (int dim = 0; dim < length(sizes); ++dim) {
    ensure(sizes[dim] == 1 || (sizes[dim] > 0 && strides[dim] >= 0), "sizes and strides are not negative");
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(sizes[dim] - 1, strides[dim], &reach) ||
        __builtin_add_overflow(slots, reach, &slots)) {
      throw too_many_elements(sizes);
    }
  }
  return slots;
}

Shape index_at(std::int64_t position, const Shape& sizes) {
  Shape index(sizes.size());
  for (int dim = length(sizes) - 1; dim >= 0; --dim) {
    index[dim] = position % sizes[dim];
    position /= sizes[dim];
  }
  return index;
}

void copy_elements(const HostTensor& source, HostTensor& target) {
  ensure(source.sizes == target.sizes, "a copy keeps the shape");
  SlotWalk from(source);
  SlotWalk to(target);
  const int bytes = size_in_bytes(source.type);
  for (std::int64_t left = source.count(); left > 0; --left) {
    if (source.type == target.type) {
      std::memcpy(&target.storage[to.next() * bytes], &source.storage[from.next() * bytes], bytes);
    } else {
      target.store(to.next(), source.load(from.next()));
    }
  }
}

std::string number_text(Number value, DataType type) {
  if (!is_floating(type)) {
    const std::int64_t integer = as_integer(value);
    if (type == DataType::Bool && (integer == 0 || integer == 1)) return integer == 1 ? "true" : "false";
    return fmt::to_string(integer);
  }
  const double real = as_double(value);
  if (std::isnan(real)) return "nan";
  if (type == DataType::Double) return fmt::to_string(real);
  if (is_narrow_float(type)) return fmt::format("{:.{}g}", real, type == DataType::Half ? 5 : 4);
  return fmt::to_string(static_cast<float>(real));
}

}  // namespace fusestep
