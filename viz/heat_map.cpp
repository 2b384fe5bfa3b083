#include "viz/heat_map.h"

#include <algorithm>
#include <cmath>

#include "engine/support/error.h"

namespace fusestep::viz {
namespace {

/// Lightness rises all the way, so the order survives colour blindness.
constexpr std::array<Colour, 5> kRising = {
    {{44, 32, 104, 255}, {46, 92, 152, 255}, {38, 148, 146, 255}, {116, 198, 104, 255}, {248, 230, 72, 255}}};
constexpr Colour kBelow = {50, 130, 240, 255};
constexpr Colour kAbove = {226, 190, 40, 255};

void absorb(HeatPatch& patch, double value, bool wrong) {
  if (std::isnan(value) || std::abs(value) > std::abs(patch.value)) patch.value = value;
  patch.wrong = patch.wrong || wrong;
}

/// The first of `total` elements that fall to patch `index` of `patches`.
std::int64_t first_of(std::int64_t index, std::int64_t patches, std::int64_t total) {
  return (index * total + patches / 2) / patches;
}

}  // namespace

Colour ColourScale::of(double value) const {
  const double place = range.share_of(value) * double(stops.size() - 1);
  const size_t below = std::min(size_t(place), stops.size() - 2);
  return mix(stops[below], stops[below + 1], float(place - double(below)));
}

ColourScale colour_scale(const TensorSurvey& survey, Layer layer, const Palette& palette) {
  if (layer != Layer::Difference) {
    const LayerStatistics& reference = survey.statistics.of(Layer::Reference);
    const bool varies = reference.range.low < reference.range.high;
    return {varies ? reference.range : survey.statistics.of(Layer::Values).range, kRising};
  }
  const ValueRange& range = survey.statistics.of(layer).range;
  const double reach = std::max(std::abs(range.low), std::abs(range.high));
  const Colour zero = mix(palette.surface, palette.text, 0.18F);
  return {{-reach, reach}, {kBelow, mix(zero, kBelow, 0.5F), zero, mix(zero, kAbove, 0.5F), kAbove}};
}

HeatMap reduce_plane(const Plane& plane, const CellBlock& block, Cell most_patches,
                     const std::stop_token& stop) {
  HeatMap map{block,
              {std::min(block.size.row, most_patches.row), std::min(block.size.column, most_patches.column)}};
  const std::vector<Layer> layers = layers_of(plane.tensor());
  for (const Layer layer : layers) map.patches.of(layer).resize(map.size.row * map.size.column);

  const auto absorb_row = [&](std::int64_t row, std::int64_t first_patch) {
    for (std::int64_t across = 0, column = 0; across < map.size.column; ++across) {
      for (const std::int64_t end = first_of(across + 1, map.size.column, block.size.column); column < end;
           ++column) {
        const Element element = plane.at({block.first.row + row, block.first.column + column});
        for (const Layer layer : layers) {
          absorb(map.patches.of(layer)[first_patch + across], as_double(element.number(layer)),
                 element.wrong && layer != Layer::Reference);
        }
      }
    }
  };
  for (std::int64_t down = 0, row = 0; down < map.size.row; ++down) {
    if (stop.stop_requested()) throw fault("the heat map was stopped");
    for (const std::int64_t end = first_of(down + 1, map.size.row, block.size.row); row < end; ++row)
      absorb_row(row, down * map.size.column);
  }
  return map;
}

Colour patch_colour(const HeatPatch& patch, Layer layer, const ColourScale& scale) {
  const bool finite = std::isfinite(patch.value);
  if (patch.wrong && (finite || layer == Layer::Difference)) return kWrongColour;
  if (finite) return scale.of(patch.value);
  return std::isnan(patch.value) ? kNanColour : kInfinityColour;
}

}  // namespace fusestep::viz
