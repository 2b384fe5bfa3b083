#pragma once

#include "app/window/theme.h"
#include "viz/picture.h"

namespace fusestep::window {

/// Where a picture lies on the screen.
struct Viewpoint {
  Point origin;
  float zoom = 1;

  [[nodiscard]] Point to_screen(Point at) const { return origin + at * zoom; }
  [[nodiscard]] Rect to_screen(const Rect& area) const { return {to_screen(area.min), to_screen(area.max)}; }
  [[nodiscard]] Point to_picture(Point at) const { return (at - origin) * (1 / zoom); }
};

/// Paints into the current window. What is out of sight, and text that is too small to read, is left out.
void paint(const viz::Picture& picture, const Viewpoint& view, const Theme& theme);

}  // namespace fusestep::window
