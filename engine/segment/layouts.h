#pragma once

#include "engine/segment/segmentation.h"

namespace fusestep {

/// Gives each tensor that the script leaves free the memory order that it has if it crosses a cut: that of
/// its largest operand, so channels-last stays channels-last. Where it costs no transposition, a tensor that
/// is permuted and then reshaped is instead laid out so that the reshape is a view.
void choose_layouts(Graph& graph);

/// Places the outputs of a view segment in the memory of its inputs, and binds those that need it.
void place_views(Segmentation& segmentation, const Segment& segment, Bindings& bindings, GuardedSizes& sizes);

}  // namespace fusestep
