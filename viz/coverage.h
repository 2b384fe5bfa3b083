#pragma once

#include <cstdint>
#include <stop_token>
#include <vector>

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"
#include "viz/picture.h"

namespace fusestep::viz {

/// The elements of a tensor that its loops reach while one of them stands still.
///
/// The tensor is seen as a matrix: its last logical axis gives the columns, and the others, flattened, the
/// rows. Reduction axes count, since the loops run over them too. A cell is one element or, in a large
/// tensor, a block of them.
struct Coverage {
  std::vector<std::int64_t> sizes;  ///< Of the logical axes.
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t cell_rows = 1;  ///< The elements that one cell spans, down and across.
  std::int64_t cell_columns = 1;
  std::vector<std::vector<std::int64_t>> cells;  ///< How many elements of each are covered, row by row.

  std::int64_t covered = 0;
  std::int64_t past_the_end =
      0;  ///< Iterations that a split which does not divide adds, and a predicate skips.
  std::vector<std::vector<std::int64_t>> first;  ///< The indices of the first few elements, in loop order.
  bool complete = true;                          ///< False if there were too many iterations to follow all.
};

/// Fixes loop `position` of `tensor` at `index`, and runs the transforms backwards from every iteration of
/// the other loops. With [10] split by 4, index 2 of the outer loop covers 8 and 9 and goes past the end
/// twice.
///
/// Throws bad input for a position or an index out of range.
Coverage coverage(const Graph& graph, const Bindings& bindings, TensorId tensor, int position,
                  std::int64_t index, const std::stop_token& stop = {});

/// A grid that fits into `room`, with the covered cells filled.
Picture paint_coverage(const Coverage& coverage, Point room, const Palette& palette);

}  // namespace fusestep::viz
