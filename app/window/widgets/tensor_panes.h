#pragma once

#include "app/window/context.h"
#include "viz/heat_map.h"

namespace fusestep::window {

constexpr float kDetailSize = 13;

/// One slice of a tensor, with a place on the screen for each of the layers that stand side by side.
struct TensorPanes {
  struct Place {
    viz::Layer layer;
    Rect area;
  };

  std::shared_ptr<const viz::TensorSurvey> survey;
  viz::Slice slice;
  viz::Plane plane;
  std::vector<Place> places;
};

/// The element that was clicked or jumped to.
struct ElementCursor {
  std::optional<std::int64_t> position;
  int jumps = 0;  ///< A view that sees a new number brings the element into sight.

  [[nodiscard]] std::optional<viz::Cell> cell_in(const viz::Plane& plane) const {
    return position ? plane.cell_of(*position) : std::nullopt;
  }
};

}  // namespace fusestep::window
