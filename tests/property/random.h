#pragma once

#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <random>
#include <vector>

#include "engine/support/containers.h"

namespace fusestep::property {

/// Seeded choices. The standard distributions differ between libraries, so none is used.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  int below(int count) { return static_cast<int>(engine_() % static_cast<std::uint64_t>(count)); }
  int between(int lowest, int highest) { return lowest + below(highest - lowest + 1); }
  bool percent(int chance) { return below(100) < chance; }

  template <typename Value>
  Value pick(const std::vector<Value>& values) {
    return values.at(below(length(values)));
  }

  template <typename Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[below(length(values))];
  }

  std::vector<int> permutation(int count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (int index = 1; index < count; ++index) std::swap(order[index], order[below(index + 1)]);
    return order;
  }

  /// Some of 0 to `count` - 1, in order, and at least one.
  std::vector<int> subset(int count) {
    const int certain = below(count);
    std::vector<int> members;
    for (int each = 0; each < count; ++each) {
      if (each == certain || percent(30)) members.push_back(each);
    }
    return members;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace fusestep::property
