#pragma once

#include <algorithm>
#include <iterator>

namespace fusestep {

/// The size as an int, which is what dimensions and positions are.
template <typename Range>
int length(const Range& range) {
  return static_cast<int>(std::size(range));
}

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

/// The position of the first `value`, or -1.
template <typename Range, typename Value>
int index_of(const Range& range, const Value& value) {
  const auto found = std::find(std::begin(range), std::end(range), value);
  return found == std::end(range) ? -1 : static_cast<int>(std::distance(std::begin(range), found));
}

template <typename Range, typename Value>
void add_once(Range& range, const Value& value) {
  if (!contains(range, value)) range.push_back(value);
}

}  // namespace fusestep
