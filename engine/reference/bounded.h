#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "engine/ir/data_type.h"

namespace fusestep::reference {

/// One element: the reference's value, and the least and the most that a right kernel may hold for it.
///
/// Bounds that are NaN demand NaN. The widest bounds mean that the element is *open*: it may be anything,
/// even NaN.
template <typename Value>
struct Bounded {
  using Limits = std::numeric_limits<Value>;
  static constexpr Value kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr Value kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();

  Value value;
  Value low;
  Value high;

  static Bounded exactly(Value only) { return {only, only, only}; }
  static Bounded anything(Value likely) { return {likely, kLowest, kHighest}; }

  [[nodiscard]] bool is_certain() const { return !(low < high); }
  [[nodiscard]] bool is_open() const { return low == kLowest && high == kHighest; }
  [[nodiscard]] bool is_nan() const { return std::isnan(low); }
  [[nodiscard]] bool is_finite() const { return std::isfinite(low) && std::isfinite(high); }
  [[nodiscard]] bool is_whole() const { return is_certain() && value == std::trunc(value); }

  /// How far the bounds reach from the value.
  [[nodiscard]] Value doubt() const { return std::max(high - value, value - low); }

  /// Widens the bounds to allow `other` too. No interval holds both NaN and a number, but the open one.
  void allow(Value other) {
    if (std::isnan(other) != is_nan()) {
      *this = anything(value);
    } else if (!is_nan()) {
      low = std::min(low, other);
      high = std::max(high, other);
    }
  }

  void allow(const Bounded& other) {
    allow(other.low);
    allow(other.high);
  }
};

using Real = Bounded<double>;
using Integer = Bounded<std::int64_t>;

/// The arithmetic that a kernel computes in: Float, also for the narrow floats, or Double.
struct Precision {
  explicit Precision(DataType type) : single(type != DataType::Double) {}

  /// No unit in the last place is more than this share of its normal number.
  [[nodiscard]] double epsilon() const { return single ? 0x1p-23 : 0x1p-52; }
  [[nodiscard]] double smallest() const { return single ? 0x1p-149 : 0x1p-1074; }
  [[nodiscard]] double largest() const {
    return single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  }

  [[nodiscard]] double round(double exact) const { return single ? static_cast<float>(exact) : exact; }
  [[nodiscard]] Real round(const Real& exact) const {
    return {round(exact.value), round(exact.low), round(exact.high)};
  }

  bool single;
};

}  // namespace fusestep::reference
