#pragma once

#include "app/window/widgets/tensor_panes.h"

namespace fusestep::window {

/// Tables that scroll together, by whole cells, which stays exact however many there are.
struct ValueGrid {
  viz::Cell first;
  int jumps = 0;
  Point wheel;  ///< What a touchpad has scrolled of the next cell.
};

/// The room that row numbers take left of the first pane. The scroll bar stands right of the last.
float row_label_width(const Context& context, const viz::Plane& plane);

/// Reads only the elements that are in sight.
void draw_value_grid(const Context& context, const TensorPanes& panes, ValueGrid& grid,
                     ElementCursor& cursor);

}  // namespace fusestep::window
