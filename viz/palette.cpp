#include "viz/palette.h"

#include <cmath>

namespace fusestep::viz {
namespace {

constexpr Colour rgb(std::uint32_t hex) {
  return {static_cast<std::uint8_t>(hex >> 16), static_cast<std::uint8_t>(hex >> 8),
          static_cast<std::uint8_t>(hex), 255};
}

std::uint8_t between(std::uint8_t from, std::uint8_t to, float share) {
  return static_cast<std::uint8_t>(std::lround(std::lerp(float(from), float(to), share)));
}

constexpr Palette kDark = {
    .backdrop = rgb(0x0e1117),
    .surface = rgb(0x171b24),
    .raised = rgb(0x232937),
    .border = rgb(0x343c4e),
    .text = rgb(0xe2e7f0),
    .muted = rgb(0x9aa5b9),
    .faint = rgb(0x667187),
    .selection = rgb(0x5aa9ff),
    .step = rgb(0xffc24d),
    .good = rgb(0x56d39a),
    .bad = rgb(0xff7078),
    .iteration = rgb(0x7fa6dd),
    .reduction = rgb(0xf58f64),
    .broadcast = rgb(0x6fcfc4),
    .compute_at = rgb(0xf283cf),
    .block = rgb(0xb69cff),
    .thread = rgb(0x7ed68a),
    .unrolled = rgb(0x63cdf0),
    .series = {rgb(0x63b3f0), rgb(0xf0a152), rgb(0x5fd0a0), rgb(0xe58bc4), rgb(0xb69cff), rgb(0xdcd265),
               rgb(0xf0806c), rgb(0x6fd6dc)},
};

constexpr Palette kLight = {
    .backdrop = rgb(0xffffff),
    .surface = rgb(0xf5f7fa),
    .raised = rgb(0xffffff),
    .border = rgb(0xcdd4df),
    .text = rgb(0x1b2230),
    .muted = rgb(0x566176),
    .faint = rgb(0x929cae),
    .selection = rgb(0x1668dc),
    .step = rgb(0xcf8400),
    .good = rgb(0x148a55),
    .bad = rgb(0xcf2f3c),
    .iteration = rgb(0x4272b8),
    .reduction = rgb(0xcf5420),
    .broadcast = rgb(0x14897d),
    .compute_at = rgb(0xbb2f8c),
    .block = rgb(0x7048d6),
    .thread = rgb(0x23873a),
    .unrolled = rgb(0x0c7fa8),
    .series = {rgb(0x1f78c1), rgb(0xd0761a), rgb(0x15936a), rgb(0xc04a97), rgb(0x7550d8), rgb(0x8f8510),
               rgb(0xcc4530), rgb(0x128f98)},
};

}  // namespace

Colour Colour::faded(float opacity) const { return {red, green, blue, between(0, alpha, opacity)}; }

Colour mix(Colour base, Colour tint, float share) {
  return {between(base.red, tint.red, share), between(base.green, tint.green, share),
          between(base.blue, tint.blue, share), base.alpha};
}

Colour Palette::of(AxisKind kind) const {
  if (kind == AxisKind::Iteration) return iteration;
  return kind == AxisKind::Reduction ? reduction : broadcast;
}

Colour Palette::of(ParallelType type) const {
  if (type == ParallelType::Serial) return faint;
  if (is_block_index(type)) return block;
  return is_thread_index(type) ? thread : unrolled;
}

const Palette& dark_palette() { return kDark; }
const Palette& light_palette() { return kLight; }

}  // namespace fusestep::viz
