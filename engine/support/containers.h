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

/// The map's value for `key`, which `compute` gives the first time. It may add other keys.
template <typename Map, typename Compute>
typename Map::mapped_type remembered(Map& known, const typename Map::key_type& key, const Compute& compute) {
  if (const auto found = known.find(key); found != known.end()) return found->second;
  return known.emplace(key, compute()).first->second;
}

}  // namespace fusestep
