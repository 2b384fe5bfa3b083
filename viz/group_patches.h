#pragma once

#include "viz/segment_picture.h"

namespace fusestep::viz {

/// Of the group that holds `op`, which ends up in `segment`. The group that will keep its leader to the end
/// has the segment's colour already.
Colour group_colour(const GroupHistory& history, TensorId op, int segment, int step, const Palette& palette);

/// Paints each group that is no segment yet as a patch of colour behind its boxes and arrows. The two groups
/// of `attempt`, which may be null, get an amber rim.
void paint_group_patches(Picture& picture, const SegmentScene& scene, const SegmentLook& look,
                         const GroupEvent* attempt, const Palette& palette);

}  // namespace fusestep::viz
