#include "engine/frontend/contiguity.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "engine/support/containers.h"

namespace fusestep {

Contiguity contiguity_of(const std::vector<std::int64_t>& sizes, const std::vector<std::int64_t>& strides) {
  std::vector<int> stepping;
  for (int dim = 0; dim < length(sizes); ++dim) {
    if (strides[dim] != 0) stepping.push_back(dim);
  }
  std::ranges::stable_sort(stepping, std::greater{}, [&](int dim) { return strides[dim]; });
  Contiguity found;
  auto next = stepping.begin();
  for (int dim = 0; dim < length(sizes); ++dim) found.order.push_back(strides[dim] == 0 ? dim : *next++);

  found.flags.resize(sizes.size());
  std::int64_t packed_stride = 1;
  for (const int dim : std::views::reverse(found.order)) {
    if (strides[dim] == 0 || sizes[dim] == 1) continue;
    found.flags[dim] = strides[dim] == packed_stride;
    if (__builtin_mul_overflow(strides[dim], sizes[dim], &packed_stride)) packed_stride = -1;
  }
  return found;
}

}  // namespace fusestep
