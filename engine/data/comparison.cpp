#include "engine/data/comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace fusestep {
namespace {

/// The bounds that leave an element of one type open.
struct OpenBounds {
  explicit OpenBounds(DataType type)
      : low(type == DataType::Bool ? Number{std::int64_t{0}} : convert(-reach(type), type)),
        high(convert(reach(type), type)) {}

  /// Float8_e4m3fn has no infinity.
  static double reach(DataType type) {
    return type == DataType::Float8_e4m3fn ? 448 : std::numeric_limits<double>::infinity();
  }

  Number low;
  Number high;
};

bool is_nan(Number number) { return std::isnan(as_double(number)); }

bool within(Number got, Number low, Number high, const OpenBounds& open) {
  if (is_nan(low)) return is_nan(got);
  if (is_nan(got)) return low == open.low && high == open.high;
  return low <= got && got <= high;
}

}  // namespace

bool Expected::admits(std::int64_t position, Number got) const {
  return within(convert(got, value.type), low.at(position), high.at(position), OpenBounds(value.type));
}

Comparison compare_tensor(const HostTensor& got, const Expected& expected) {
  const HostTensor& wanted = expected.value;
  if (got.type != wanted.type) {
    return {fmt::format("its dtype is {}, not {}", name_of(got.type), name_of(wanted.type))};
  }
  if (got.sizes != wanted.sizes) return {fmt::format("its shape is {}, not {}", got.sizes, wanted.sizes)};

  Comparison comparison;
  const OpenBounds open(got.type);
  SlotWalk got_walk(got);
  SlotWalk wanted_walk(wanted);
  for (std::int64_t position = 0, count = got.count(); position < count; ++position) {
    const Number actual = got.load(got_walk.next());
    const std::int64_t slot = wanted_walk.next();
    const Number low = expected.low.load(slot);
    const Number high = expected.high.load(slot);
    const Number value = wanted.load(slot);
    if (!within(actual, low, high, open) && comparison.mismatches++ == 0) {
      comparison.first = Mismatch{index_at(position, got.sizes), actual, value, low, high};
    }
    const double error = std::abs(as_double(actual) - as_double(value));
    if (low == open.low && high == open.high) {
      ++comparison.open;
    } else if (std::isfinite(error)) {
      comparison.largest_error = std::max(comparison.largest_error, error);
    }
  }
  return comparison;
}

std::string mismatch_text(const Mismatch& mismatch, DataType type) {
  std::string text = fmt::format("{} is {}, not {}", mismatch.index, number_text(mismatch.got, type),
                                 number_text(mismatch.expected, type));
  if (mismatch.low < mismatch.high) {
    text += fmt::format(" ({} to {} would pass)", number_text(mismatch.low, type),
                        number_text(mismatch.high, type));
  }
  return text;
}

}  // namespace fusestep
