#pragma once

#include <array>
#include <cstdint>

#include "engine/ir/graph.h"

namespace fusestep::viz {

/// The default is no colour at all.
struct Colour {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
  std::uint8_t alpha = 0;

  [[nodiscard]] bool visible() const { return alpha > 0; }
  [[nodiscard]] Colour faded(float opacity) const;
  friend bool operator==(Colour, Colour) = default;
};

/// `base` with `share` of `tint` in it.
Colour mix(Colour base, Colour tint, float share);

/// Colours by what they mean, for pictures and for the window alike.
struct Palette {
  Colour backdrop;  ///< Behind panes and pictures.
  Colour surface;   ///< A pane or a card.
  Colour raised;    ///< A node or a button.
  Colour border;
  Colour text;
  Colour muted;
  Colour faint;

  Colour selection;  ///< What the user picked.
  Colour step;       ///< What the current step is about.
  Colour good;
  Colour bad;

  Colour iteration;
  Colour reduction;
  Colour broadcast;
  Colour compute_at;

  Colour block;
  Colour thread;
  Colour unrolled;  ///< Vectorized, too.

  std::array<Colour, 8> series;

  [[nodiscard]] Colour of(AxisKind kind) const;
  [[nodiscard]] Colour of(ParallelType type) const;

  /// For things that only need telling apart, such as segments and classes.
  [[nodiscard]] Colour nth(int index) const { return series.at(static_cast<size_t>(index) % series.size()); }
};

const Palette& dark_palette();
const Palette& light_palette();

}  // namespace fusestep::viz
