#pragma once

#include "viz/palette.h"
#include "viz/tensor_survey.h"

// A slice of a tensor as colours, reduced to as many patches as a screen can show.

namespace fusestep::viz {

/// No colour scale holds these, in either theme.
constexpr Colour kNanColour = {255, 130, 240, 255};
constexpr Colour kInfinityColour = {255, 255, 255, 255};
constexpr Colour kWrongColour = {240, 50, 30, 255};

struct ColourScale {
  ValueRange range;
  std::array<Colour, 5> stops;

  /// Of a finite value. One outside the range has the colour of the nearer end.
  [[nodiscard]] Colour of(double value) const;
};

/// A device's values share the reference's scale, so that one wild element does not flatten the rest.
/// Differences have zero in the middle.
ColourScale colour_scale(const TensorSurvey& survey, Layer layer, const Palette& palette);

/// Stands for a block of neighbouring elements.
struct HeatPatch {
  double value = 0;    ///< NaN if any is NaN, and otherwise the one of the largest magnitude.
  bool wrong = false;  ///< Whether any is.
};

/// A rectangle of a plane's elements.
struct CellBlock {
  Cell first;
  Cell size;

  friend bool operator==(const CellBlock&, const CellBlock&) = default;
};

struct HeatMap {
  CellBlock block;
  Cell size;                                  ///< In patches.
  ByLayer<std::vector<HeatPatch>> patches{};  ///< Row by row. The reference has no wrong ones.
};

/// Reads every element of `block`, so none can fall between samples. Throws soon after a stop is requested.
HeatMap reduce_plane(const Plane& plane, const CellBlock& block, Cell most_patches,
                     const std::stop_token& stop = {});

/// Where a patch is both wrong and not finite, the values show the latter and the difference the former.
Colour patch_colour(const HeatPatch& patch, Layer layer, const ColourScale& scale);

}  // namespace fusestep::viz
