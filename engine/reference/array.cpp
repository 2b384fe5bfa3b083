#include "engine/reference/array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <type_traits>

#include "engine/support/error.h"

namespace fusestep::reference {
namespace {

constexpr int kLargestE4m3 = 448;  // It has no infinity to mark an open element with.

template <typename Value>
Value as(Number number) {
  if constexpr (std::is_same_v<Value, double>) {
    return as_double(number);
  } else {
    return as_integer(number);
  }
}

template <typename To, typename From>
Bounded<To> cast_cell(const Bounded<From>& cell, DataType type) {
  const auto cast_one = [type](From value) { return as<To>(convert(value, type)); };
  const To value = cast_one(cell.value);
  if (cell.is_certain()) return Bounded<To>::exactly(value);
  if (type == DataType::Bool) return {value, To(cell.low > 0 || cell.high < 0 ? 1 : 0), 1};

  const Bounded<To> result{value, cast_one(cell.low), cast_one(cell.high)};
  // Float8_e4m3fn overflows to NaN.
  if (std::isnan(result.low) || std::isnan(result.high)) {
    const bool is_one_sided = (cell.low > 0) == (cell.high > 0);
    return is_one_sided && std::isnan(result.low) && std::isnan(result.high) ? result
                                                                             : Bounded<To>::anything(value);
  }
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<std::int32_t>;
    const bool wraps = result.low != cell.low || result.high != cell.high;
    if (wraps) return {value, Limits::min(), Limits::max()};
  }
  return result;
}

template <typename To>
Cells cast_cells(const Array& array, DataType type) {
  const std::int64_t count = element_count(array.sizes);
  auto result = reserve_cells<std::vector<Bounded<To>>>(count);
  SlotWalk walk = array.walk();
  std::visit(
      [&](const auto& cells) {
        for (std::int64_t left = count; left > 0; --left) {
          result.push_back(cast_cell<To>(cells[walk.next()], type));
        }
      },
      *array.cells);
  return result;
}

template <typename Value>
Cells load_cells(const HostTensor& tensor, const Shape& sizes) {
  const std::int64_t count = element_count(sizes);
  auto cells = reserve_cells<std::vector<Bounded<Value>>>(count);
  SlotWalk walk(sizes, tensor.strides, tensor.offset);
  for (std::int64_t left = count; left > 0; --left) {
    cells.push_back(Bounded<Value>::exactly(as<Value>(tensor.load(walk.next()))));
  }
  return cells;
}

bool holds_every_value_of(DataType wide, DataType narrow) {
  return is_floating(wide) == is_floating(narrow) && wider_type(wide, narrow) == wide;
}

}  // namespace

Array dense(DataType type, const Shape& sizes, Cells cells) {
  return {type, sizes, row_major_strides(sizes), 0, std::make_shared<const Cells>(std::move(cells))};
}

Array constant(Number value, DataType type) { return from_host(HostTensor::of(type, {}, {value})); }

Array stretch(Array array, const Shape& sizes) {
  if (array.rank() == 0) {
    array.sizes.assign(sizes.size(), 1);
    array.strides.assign(sizes.size(), 0);
  }
  ensure(array.sizes.size() == sizes.size(), "stretching keeps the rank");
  for (int dim = 0; dim < array.rank(); ++dim) {
    if (array.sizes[dim] == sizes[dim]) continue;
    if (array.sizes[dim] != 1 || sizes[dim] < 0) {
      throw bad_input(fmt::format("the shape {} cannot be broadcast to {}", array.sizes, sizes));
    }
    array.strides[dim] = 0;
  }
  array.sizes = sizes;
  return array;
}

Array compact(Array array) {
  for (int dim = 0; dim < array.rank(); ++dim) {
    if (array.strides[dim] == 0 && array.sizes[dim] > 1) array.sizes[dim] = 1;
  }
  return array;
}

Array cast_to(const Array& array, DataType type) {
  if (holds_every_value_of(type, array.type)) {
    return {type, array.sizes, array.strides, array.offset, array.cells};
  }
  const Array stored = compact(array);
  Cells cells = is_floating(type) ? cast_cells<double>(stored, type) : cast_cells<std::int64_t>(stored, type);
  return stretch(dense(type, stored.sizes, std::move(cells)), array.sizes);
}

Array from_host(const HostTensor& tensor) {
  const Shape stored = compact({tensor.type, tensor.sizes, tensor.strides}).sizes;
  Cells cells = is_floating(tensor.type) ? load_cells<double>(tensor, stored)
                                         : load_cells<std::int64_t>(tensor, stored);
  return stretch(dense(tensor.type, stored, std::move(cells)), tensor.sizes);
}

Expected to_expected(const Array& array) {
  const Array stored = compact(array);
  const Shape strides =
      stretch({array.type, stored.sizes, row_major_strides(stored.sizes)}, array.sizes).strides;
  const auto blank = [&] { return HostTensor::zeros(array.type, array.sizes, strides); };
  Expected expected{blank(), blank(), blank()};
  SlotWalk walk = stored.walk();
  std::visit(
      [&](const auto& cells) {
        for (std::int64_t slot = 0, count = element_count(stored.sizes); slot < count; ++slot) {
          auto cell = cells[walk.next()];
          if (array.type == DataType::Float8_e4m3fn && cell.is_open())
            cell = {cell.value, -kLargestE4m3, kLargestE4m3};
          expected.value.store(slot, cell.value);
          expected.low.store(slot, cell.low);
          expected.high.store(slot, cell.high);
        }
      },
      *array.cells);
  return expected;
}

}  // namespace fusestep::reference
