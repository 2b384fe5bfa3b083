#pragma once

#include <optional>

#include "app/window/context.h"
#include "viz/picture.h"

namespace fusestep::window {

/// A picture that can be panned and zoomed. Until the user does either, it fits itself to its pane.
struct Canvas {
  viz::Picture picture;
  Point pan;  ///< From the pane's corner to the picture's.
  float zoom = 1;
  bool steered = false;
  Point fitted_picture;  ///< The sizes for which `pan` and `zoom` were chosen.
  Point fitted_room;

  /// The next drawing pans to this tensor if it is out of sight.
  viz::TensorRef reveal;
};

/// Fills the room that is left, but for `reserved` at the bottom. After a click, returns what was hit: an
/// empty hotspot for the background.
std::optional<viz::Hotspot> draw_canvas(const Context& context, Canvas& canvas, float reserved = 0);

}  // namespace fusestep::window
