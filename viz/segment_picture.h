#pragma once

#include <optional>

#include "viz/segment_scene.h"

namespace fusestep::viz {

/// What a picture of a segment scene shows, beyond the scene.
struct SegmentLook {
  int step = -1;
  TensorRef selected;
  SegmentPart part;  ///< A selected cut points at its conflict, in place of the step's.

  std::optional<Rect> sight;  ///< What lies outside is left out.
  bool lettered = true;       ///< False where text would be too small to read.

  [[nodiscard]] bool sees(const Rect& area) const { return !sight || sight->overlaps(area.grown(10)); }
};

/// The groups as they stand after `look.step`. A growing group is a patch of colour behind its ops, and a
/// finished segment is a frame. The pair that the step tries is amber, and what stands in its way is red.
Picture paint_segments(const SegmentScene& scene, const Compilation& compilation, const SegmentLook& look,
                       const Palette& palette);

/// Where to start reading: at the first cut, and the first segments if they fit.
std::vector<Rect> opening_areas(const SegmentScene& scene);

/// What should be in sight for this look, the most important first: the selected part, the selected tensor
/// if `follow_tensor`, or else what the step is about.
std::vector<Rect> areas_of_interest(const SegmentScene& scene, const Compilation& compilation,
                                    const SegmentLook& look, bool follow_tensor);

}  // namespace fusestep::viz
