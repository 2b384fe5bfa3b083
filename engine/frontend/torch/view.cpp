#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "engine/frontend/torch/tensor.h"
#include "engine/support/containers.h"

namespace fusestep::torch {
namespace {

/// Leaves room for bytes and sums in 64 bits.
constexpr std::int64_t kMostElements = std::int64_t{1} << 56;

std::int64_t checked_product(std::int64_t left, std::int64_t right) {
  if (__builtin_mul_overflow(left, right, &left) || left > kMostElements) {
    throw bad_input("this tensor is too large for any memory");
  }
  return left;
}

std::vector<int> row_major(int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

View View::contiguous(const Sizes& sizes) { return dense(sizes, row_major(length(sizes))); }

View View::dense(const Sizes& sizes, const std::vector<int>& order) {
  View view{sizes, Sizes(sizes.size())};
  std::int64_t stride = 1;
  for (const int dim : std::views::reverse(order)) {
    if (sizes[dim] < 0) throw bad_input(fmt::format("the shape {} has a negative size", sizes));
    view.strides[dim] = stride;
    stride = checked_product(stride, std::max<std::int64_t>(sizes[dim], 1));
  }
  return view;
}

int View::dimension(std::int64_t dim) const {
  if (dim < -rank() || dim >= rank()) {
    throw bad_input(fmt::format("dimension {} is out of range for a tensor of rank {}", dim, rank()));
  }
  return static_cast<int>(dim < 0 ? dim + rank() : dim);
}

std::int64_t View::elements() const {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, checked_product);
}

bool View::is_contiguous() const {
  const View packed = contiguous(sizes);
  return elements() == 0 || std::ranges::all_of(row_major(rank()), [&](int dim) {
           return sizes[dim] == 1 || strides[dim] == packed.strides[dim];
         });
}

View View::compacted() const {
  // A dimension with stride 0 says nothing about the order, so it keeps its place.
  std::vector<int> order = row_major(rank());
  std::vector<int> stepping = order;
  std::erase_if(stepping, [&](int dim) { return strides[dim] == 0; });
  std::ranges::stable_sort(stepping, std::greater{},
                           [&](int dim) { return std::pair(strides[dim], sizes[dim]); });
  auto next = stepping.begin();
  for (int& dim : order) dim = strides[dim] == 0 ? dim : *next++;
  return dense(sizes, order);
}

std::int64_t View::extent() const {
  if (elements() == 0) return 0;
  std::int64_t end = checked_product(offset, 1) + 1;
  for (int dim = 0; dim < rank(); ++dim) end += checked_product(sizes[dim] - 1, strides[dim]);
  return end;
}

std::int64_t View::slot(std::int64_t index) const {
  std::int64_t place = offset;
  for (int dim = rank() - 1; dim >= 0; index /= sizes[dim--]) place += index % sizes[dim] * strides[dim];
  return place;
}

View View::permuted(const Sizes& dims) const {
  View result{{}, {}, offset};
  std::vector<int> seen;
  for (const std::int64_t dim : dims) {
    add_once(seen, dimension(dim));
    result.sizes.push_back(sizes[dimension(dim)]);
    result.strides.push_back(strides[dimension(dim)]);
  }
  if (length(seen) != rank() || length(dims) != rank()) {
    throw bad_input(
        fmt::format("{} is no permutation of the dimensions of a tensor of rank {}", dims, rank()));
  }
  return result;
}

View View::unsqueezed(std::int64_t dim) const {
  const int place = View{Sizes(sizes.size() + 1)}.dimension(dim);
  View result = *this;
  result.sizes.insert(result.sizes.begin() + place, 1);
  result.strides.insert(result.strides.begin() + place,
                        place == rank() ? 1 : checked_product(sizes[place], strides[place]));
  return result;
}

View View::without(int dim) const {
  View result = *this;
  result.sizes.erase(result.sizes.begin() + dim);
  result.strides.erase(result.strides.begin() + dim);
  return result;
}

View View::expanded(const Sizes& shape) const {
  View result = *this;
  while (result.rank() < length(shape)) result = result.unsqueezed(0);
  for (int dim = 0; dim < result.rank(); ++dim) {
    const bool in_range = length(shape) == result.rank();
    if (in_range && (shape[dim] == result.sizes[dim] || shape[dim] == -1)) continue;
    if (!in_range || result.sizes[dim] != 1 || shape[dim] < 0) {
      throw bad_input(fmt::format("a tensor of shape {} cannot expand to {}", sizes, shape), {},
                      "only a dimension of size 1 can grow");
    }
    result.sizes[dim] = shape[dim];
    result.strides[dim] = 0;
  }
  return result;
}

View View::sliced(int dim, python::Slice::Range range) const {
  if (range.step < 0) throw bad_input("the step of a tensor's slice must be positive");
  View result = *this;
  result.offset = checked_product(offset + checked_product(range.start, strides[dim]), 1);
  result.sizes[dim] = range.count;
  result.strides[dim] = checked_product(strides[dim], range.step);
  return result;
}

Sizes View::inferred(Sizes shape) const {
  const Sizes asked = shape;
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = elements() / std::max<std::int64_t>(contiguous(shape).elements(), 1);
  }
  if (contiguous(shape).elements() != elements()) {
    throw bad_input(fmt::format("a tensor of {} elements cannot reshape to {}", elements(), asked));
  }
  return shape;
}

std::optional<View> View::reshaped(const Sizes& shape) const {
  View result = contiguous(shape);
  result.offset = offset;
  if (elements() == 0 || rank() == 0) return result;

  // Each run of dimensions that follow each other without a gap must be cut into whole new dimensions.
  int next = result.rank() - 1;
  std::int64_t run_stride = strides.back();
  std::int64_t run_elements = 1;
  for (int dim = rank() - 1; dim >= 0; --dim) {
    run_elements *= sizes[dim];
    if (dim > 0 && (sizes[dim - 1] == 1 || strides[dim - 1] == checked_product(run_elements, run_stride)))
      continue;
    std::int64_t covered = 1;
    for (; next >= 0 && (covered < run_elements || shape[next] == 1); covered *= shape[next--]) {
      result.strides[next] = checked_product(covered, run_stride);
    }
    if (covered != run_elements) return std::nullopt;
    if (dim > 0) run_stride = strides[dim - 1];
    run_elements = 1;
  }
  return result;
}

}  // namespace fusestep::torch
