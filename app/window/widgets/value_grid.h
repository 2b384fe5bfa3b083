#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "app/window/context.h"
#include "engine/data/host_tensor.h"

namespace fusestep::window {

struct GridCell {
  std::string text;
  double value = 0;  ///< Tints the cell, against the others in sight.
  bool wrong = false;
};

/// A tensor of any rank as a table: its last dimension across and the others, flattened, down. A vector runs
/// down. The functions take an element's row-major position, and are only asked about what is in sight.
struct ValueGrid {
  Shape sizes;
  std::function<GridCell(std::int64_t)> cell;
  std::function<std::string(std::int64_t)> tip;

  [[nodiscard]] std::int64_t columns() const { return sizes.size() < 2 ? 1 : sizes.back(); }
};

/// Fills the room that is left. It scrolls by whole cells, which stays exact however many there are.
void draw_value_grid(const Context& context, const ValueGrid& grid, std::int64_t& first_row,
                     std::int64_t& first_column);

}  // namespace fusestep::window
