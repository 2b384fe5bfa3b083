#pragma once

#include "app/window/widgets/tensor_panes.h"

namespace fusestep::window {

/// A layer's range and counts, and under them its histogram, whose axis is also the colour scale.
void draw_statistics(const Context& context, const viz::TensorSurvey& survey, viz::Layer layer,
                     const Rect& area);

}  // namespace fusestep::window
