#pragma once

#include <numeric>
#include <utility>
#include <vector>

namespace fusestep {

/// Disjoint sets over 0..count-1. A set is named by its lowest member, so results repeat.
class UnionFind {
 public:
  explicit UnionFind(int count = 0) : parent_(static_cast<size_t>(count)) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  [[nodiscard]] int find(int member) const {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }

  /// Returns whether the two were apart.
  bool join(int first, int second) {
    first = find(first);
    second = find(second);
    if (first > second) std::swap(first, second);
    parent_[second] = first;
    return first != second;
  }

 private:
  mutable std::vector<int> parent_;  // Lookups shorten paths.
};

}  // namespace fusestep
