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

// Colours that must be told apart differ in lightness as well as hue, so that each dichromacy still can.
constexpr Palette kDark = {
    .backdrop = rgb(0x0e1117),
    .surface = rgb(0x171b24),
    .raised = rgb(0x232937),
    .border = rgb(0x343c4e),
    .text = rgb(0xe2e7f0),
    .muted = rgb(0x9aa5b9),
    .faint = rgb(0x737f96),
    .selection = rgb(0x57a8fd),
    .step = rgb(0xffc24d),
    .good = rgb(0x5be3aa),
    .bad = rgb(0xfa6b70),
    .iteration = rgb(0x9fbdfc),
    .reduction = rgb(0xf48d61),
    .broadcast = rgb(0x73d9cb),
    .compute_at = rgb(0xcc73bb),
    .block = rgb(0xb39bff),
    .thread = rgb(0x82d184),
    .unrolled = rgb(0x73deff),
    .series = {rgb(0x7cb9ee), rgb(0xe39748), rgb(0x51c696), rgb(0xe289c1), rgb(0xb099ff), rgb(0xded467),
               rgb(0xf0806c), rgb(0x7ae3ea)},
};

constexpr Palette kLight = {
    .backdrop = rgb(0xffffff),
    .surface = rgb(0xf5f7fa),
    .raised = rgb(0xffffff),
    .border = rgb(0xcdd4df),
    .text = rgb(0x1b2230),
    .muted = rgb(0x566176),
    .faint = rgb(0x778295),
    .selection = rgb(0x1651c3),
    .step = rgb(0x9c6400),
    .good = rgb(0x00805b),
    .bad = rgb(0xb31238),
    .iteration = rgb(0x19468a),
    .reduction = rgb(0xc44515),
    .broadcast = rgb(0x007c8b),
    .compute_at = rgb(0x930058),
    .block = rgb(0x7048d6),
    .thread = rgb(0x108135),
    .unrolled = rgb(0x004c6f),
    .series = {rgb(0x1573bc), rgb(0xad5a00), rgb(0x507a4f), rgb(0xb84290), rgb(0x7550d8), rgb(0x757234),
               rgb(0xa92616), rgb(0x026569)},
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
