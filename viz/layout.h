#pragma once

#include <stop_token>
#include <vector>

#include "viz/diagram.h"
#include "viz/picture.h"

namespace fusestep::viz {

/// Where each part of a diagram lies, in the diagram's order. Everything is between the origin and `size`.
struct Placement {
  Point size;
  std::vector<Rect> nodes;
  std::vector<Spline> edges;
  std::vector<Rect> clusters;
};

/// Asks Graphviz. Any thread may call this, and the same diagram always gets the same answer.
/// A long layout that can be stopped keeps no other waiting, and throws as soon as it is stopped.
Placement lay_out(const Diagram& diagram, const std::stop_token& stop = {});

/// With this much empty room on each side.
Placement with_margin(Placement placement, float margin);

}  // namespace fusestep::viz
