#pragma once

#include "viz/domain_scene.h"

namespace fusestep::viz {

/// Which axes share a colour and a letter. Without classes, the colour tells an axis's kind.
enum class AxisColours { Kind, Exact, Broadcast, Loop };

struct DomainStyle {
  AxisColours colours = AxisColours::Kind;
  TensorRef selected;
  AxisId selected_axis;
  bool lettered =
      true;  ///< False where text would be too small to read: the cards then only bear their names.
};

/// Paints the scene as it stands after `step`; `now` is the graph of its segment at that step.
///
/// In a replay, the model's marked axes and influenced transforms are lit, and the target shows each
/// transform as applied, reused, skipped or dropped. What a later step adds is not there yet.
Picture paint_domains(const DomainScene& scene, const Compilation& compilation, const Graph& now, int step,
                      const DomainStyle& style, const Palette& palette);

}  // namespace fusestep::viz
