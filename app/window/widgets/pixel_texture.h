#pragma once

#include <memory>
#include <vector>

#include "app/window/theme.h"

namespace fusestep::window {

constexpr int kTextureSide = 1024;

/// Row by row. Neither side is longer than `kTextureSide`.
struct Pixels {
  int width = 0;
  int height = 0;
  std::vector<ImU32> colours;
};

/// Stretches `pixels` over `area`, and uploads them unless the texture `name` has them already.
///
/// Dear ImGui's context owns the textures, because only its renderer can free them; a panel may go at any
/// time.
void draw_pixels(ImDrawList& list, const char* name, const std::shared_ptr<const Pixels>& pixels,
                 const Rect& area);

}  // namespace fusestep::window
