#include "engine/reference/movement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <type_traits>
#include <utility>

#include "engine/reference/reference.h"
#include "engine/support/containers.h"
#include "engine/support/error.h"

namespace fusestep::reference {
namespace {

/// A view of `operand`'s cells that has no dimensions yet.
Array bare_view(const Array& operand) { return {operand.type, {}, {}, operand.offset, operand.cells}; }

void add_dimension(Array& view, const Array& operand, int dim) {
  view.sizes.push_back(operand.sizes.at(dim));
  view.strides.push_back(operand.strides.at(dim));
}

/// A row-major array that is being put together from pieces of its own type.
class Canvas {
 public:
  Canvas(DataType type, const Shape& sizes) : type_(type), strides_(row_major_strides(sizes)) {
    const std::int64_t count = element_count(sizes);
    cells_ = is_floating(type) ? Cells(reserve_cells<Reals>(count)) : Cells(reserve_cells<Integers>(count));
    std::visit([count](auto& cells) { cells.resize(count); }, cells_);
  }

  /// `corner` is where the piece's first element goes; empty is the origin.
  void paint(const Array& piece, const Shape& corner = {}) {
    std::int64_t offset = 0;
    for (int dim = 0; dim < length(corner); ++dim) offset += corner[dim] * strides_[dim];
    SlotWalk from = piece.walk();
    SlotWalk to(piece.sizes, strides_, offset);
    std::visit(
        [&]<typename Vector>(Vector& cells) {
          const auto& source = std::get<Vector>(*piece.cells);
          for (auto left = element_count(piece.sizes); left > 0; --left)
            cells[to.next()] = source[from.next()];
        },
        cells_);
  }

  Array finish(const Shape& sizes) { return dense(type_, sizes, std::move(cells_)); }

 private:
  DataType type_;
  Shape strides_;
  Cells cells_;
};

/// Every place that an uncertain index may pick is allowed to hold the old value or the new one.
template <typename Cell>
void place(Cell* row, std::int64_t size, std::int64_t stride, const Integer& index, const Cell& cell) {
  for (auto each = std::max<std::int64_t>(index.low, 0); each <= std::min(index.high, size - 1); ++each) {
    Cell& target = row[each * stride];
    const Cell old = std::exchange(target, each == index.value ? cell : target);
    if (!index.is_certain()) target.allow(each == index.value ? old : cell);
  }
}

/// Every candidate that an uncertain index may pick is allowed.
template <typename Cell>
Cell look_up(const Cell* row, std::int64_t size, std::int64_t stride, const Integer& index) {
  Cell found = row[std::clamp<std::int64_t>(index.value, 0, size - 1) * stride];
  for (auto each = std::max<std::int64_t>(index.low, 0); each <= std::min(index.high, size - 1); ++each) {
    found.allow(row[each * stride]);
  }
  return found;
}

}  // namespace

Array broadcast(const Array& operand, const std::vector<int>& dims, Shape sizes) {
  ensure(length(dims) == operand.rank(), "a broadcast places each dimension of its operand");
  Array view{operand.type, Shape(sizes.size(), 1), Shape(sizes.size(), 0), operand.offset, operand.cells};
  for (int dim = 0; dim < operand.rank(); ++dim) {
    view.sizes.at(dims[dim]) = operand.sizes[dim];
    view.strides.at(dims[dim]) = operand.strides[dim];
  }
  for (int dim = 0; dim < view.rank(); ++dim) {
    if (sizes[dim] == -1) sizes[dim] = view.sizes[dim];
  }
  return stretch(view, sizes);
}

Array squeeze(const Array& operand, const std::vector<int>& dims) {
  // Concretisation has checked that each dropped dimension has size 1 or is expanded, so element 0 stands for
  // all.
  Array view = bare_view(operand);
  for (int dim = 0; dim < operand.rank(); ++dim) {
    if (!contains(dims, dim)) {
      add_dimension(view, operand, dim);
    } else if (operand.sizes[dim] == 0) {
      throw bad_input(fmt::format("dimension {} has size 0 and cannot be squeezed", dim));
    }
  }
  return view;
}

Array permute(const Array& operand, const std::vector<int>& dims) {
  Array view = bare_view(operand);
  for (const int dim : dims) add_dimension(view, operand, dim);
  return view;
}

Array reshape(const Array& operand, Shape sizes) {
  const Shape asked = sizes;
  const std::int64_t count = element_count(operand.sizes);
  if (const int inferred = index_of(sizes, -1); inferred >= 0) {
    sizes[inferred] = 1;
    const std::int64_t others = element_count(sizes);
    sizes[inferred] = others > 0 ? count / others : -1;
  }
  if (std::ranges::any_of(sizes, [](auto size) { return size < 0; }) || element_count(sizes) != count) {
    throw bad_input(fmt::format("the shape {} cannot be reshaped to {}", operand.sizes, asked));
  }
  Canvas canvas(operand.type, operand.sizes);
  canvas.paint(operand);
  return canvas.finish(sizes);
}

Array slice(Array operand, const Shape& bounds) {
  ensure(length(bounds) == 2 * operand.rank(), "a slice has two bounds for each dimension");
  for (int dim = 0; dim < operand.rank(); ++dim) {
    const std::int64_t size = operand.sizes[dim];
    const auto place = [size](std::int64_t bound) {
      return std::clamp<std::int64_t>(bound < 0 ? bound + size : bound, 0, size);
    };
    const std::int64_t start = place(bounds[2 * dim]);
    operand.sizes[dim] = std::max(place(bounds[2 * dim + 1]), start) - start;
    operand.offset += start * operand.strides[dim];
  }
  return operand;
}

Array pad(const Array& operand, const Shape& widths, const Array& fill) {
  ensure(length(widths) == 2 * operand.rank(), "a pad has two widths for each dimension");
  Shape sizes;
  Shape kept;
  Shape corner;
  for (int dim = 0; dim < operand.rank(); ++dim) {
    const std::int64_t before = widths[2 * dim];
    const std::int64_t after = widths[2 * dim + 1];
    sizes.push_back(before + operand.sizes[dim] + after);
    if (sizes.back() < 0)
      throw bad_input(fmt::format("the pad makes the size of dimension {} negative", dim));
    kept.push_back(std::max<std::int64_t>(-before, 0));
    kept.push_back(std::max<std::int64_t>(operand.sizes[dim] + after, 0));
    corner.push_back(std::max<std::int64_t>(before, 0));
  }
  Canvas canvas(operand.type, sizes);
  canvas.paint(stretch(cast_to(fill, operand.type), sizes));
  canvas.paint(slice(operand, kept), corner);
  return canvas.finish(sizes);
}

Array cat(const std::vector<Array>& operands, int dim, DataType type) {
  Shape sizes = operands.at(0).sizes;
  sizes.at(dim) = 0;
  for (const Array& operand : operands) {
    Shape across = operand.sizes;
    across.at(dim) = sizes[dim];
    if (across != sizes) {
      throw bad_input(fmt::format("the shapes {} and {} cannot be joined along dimension {}",
                                  operands[0].sizes, operand.sizes, dim));
    }
    sizes[dim] += operand.sizes[dim];
  }
  Canvas canvas(type, sizes);
  Shape corner(sizes.size(), 0);
  for (const Array& operand : operands) {
    canvas.paint(cast_to(operand, type), corner);
    corner[dim] += operand.sizes[dim];
  }
  return canvas.finish(sizes);
}

void check_indices(const Array& indices, std::int64_t size) {
  const Array stored = compact(indices);
  SlotWalk walk = stored.walk();
  for (std::int64_t position = 0, count = element_count(stored.sizes); position < count; ++position) {
    const Integer& index = std::get<Integers>(*stored.cells)[walk.next()];
    if (index.low >= size || index.high < 0 || size == 0)
      throw IndexOutside(index.value, size, index_at(position, stored.sizes));
  }
}

Array gather(const Array& operand, const Array& indices, int dim) {
  ensure(operand.rank() <= indices.rank(), "a gather's indices have at least its operand's rank");
  Shape strides = operand.strides;
  strides.resize(indices.sizes.size());
  for (int each = 0; each < operand.rank(); ++each) {
    if (each == dim || operand.sizes[each] == 1) {
      strides[each] = 0;
    } else if (indices.sizes[each] > operand.sizes[each]) {
      throw bad_input(
          fmt::format("indices of shape {} reach outside the shape {}", indices.sizes, operand.sizes));
    }
  }
  check_indices(indices, operand.sizes[dim]);
  const std::int64_t count = element_count(indices.sizes);
  const auto& places = std::get<Integers>(*indices.cells);
  SlotWalk rows(indices.sizes, strides, operand.offset);
  SlotWalk index_walk = indices.walk();
  return std::visit(
      [&]<typename Vector>(const Vector& cells) {
        auto found = reserve_cells<Vector>(count);
        for (std::int64_t left = count; left > 0; --left) {
          found.push_back(look_up(cells.data() + rows.next(), operand.sizes[dim], operand.strides[dim],
                                  places[index_walk.next()]));
        }
        return dense(operand.type, indices.sizes, std::move(found));
      },
      *operand.cells);
}

Array scatter(const Array& operand, const Array& indices, const Array& source, int dim) {
  const Array values = cast_to(source.rank() == 0 ? stretch(source, indices.sizes) : source, operand.type);
  for (int each = 0; each < operand.rank(); ++each) {
    if (indices.sizes.at(each) <= values.sizes.at(each) &&
        (each == dim || indices.sizes[each] <= operand.sizes[each]))
      continue;
    throw bad_input(fmt::format("indices of shape {} reach outside the shape {} or {}", indices.sizes,
                                operand.sizes, values.sizes));
  }
  check_indices(indices, operand.sizes[dim]);
  const Array result = reshape(operand, operand.sizes);
  Shape strides = result.strides;
  strides[dim] = 0;
  SlotWalk rows(indices.sizes, strides);
  SlotWalk index_walk = indices.walk();
  SlotWalk value_walk(indices.sizes, values.strides, values.offset);
  return std::visit(
      [&]<typename Vector>(Vector cells) {
        for (std::int64_t left = element_count(indices.sizes); left > 0; --left) {
          place(cells.data() + rows.next(), operand.sizes[dim], result.strides[dim],
                std::get<Integers>(*indices.cells)[index_walk.next()],
                std::get<Vector>(*values.cells)[value_walk.next()]);
        }
        return dense(operand.type, operand.sizes, std::move(cells));
      },
      *result.cells);
}

}  // namespace fusestep::reference
