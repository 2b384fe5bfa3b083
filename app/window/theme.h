#pragma once

#include <imgui.h>

#include "engine/trace/trace.h"
#include "viz/geometry.h"
#include "viz/palette.h"

namespace fusestep::window {

using viz::Colour;
using viz::Point;
using viz::Rect;

constexpr float kTextSize = 15;
constexpr float kCodeSize = 15;

struct Theme {
  viz::Palette colours;
  ImFont* text = nullptr;
  ImFont* bold = nullptr;
  ImFont* code = nullptr;
  ImFont* code_bold = nullptr;

  [[nodiscard]] Colour of(Stage stage) const { return colours.nth(static_cast<int>(stage)); }
};

/// Loads the fonts into the current ImGui context and styles it. `scale` is the display's, 1 at 96 dpi.
Theme install_theme(const viz::Palette& palette, float scale);

/// Gives an installed theme other colours or another scale, between two frames.
void restyle(Theme& theme, const viz::Palette& palette, float scale);

/// A length that is given for scale 1, in the window's pixels.
inline float px(float length) { return length * ImGui::GetStyle().FontScaleDpi; }

inline ImU32 im(Colour colour) { return IM_COL32(colour.red, colour.green, colour.blue, colour.alpha); }
inline ImVec2 im(Point point) { return {point.x, point.y}; }
inline Point point(ImVec2 vector) { return {vector.x, vector.y}; }

/// Sets the font while it lives.
class [[nodiscard]] FontScope {
 public:
  FontScope(ImFont* font, float size) { ImGui::PushFont(font, size); }
  ~FontScope() { ImGui::PopFont(); }
  FontScope(const FontScope&) = delete;
  FontScope& operator=(const FontScope&) = delete;
};

}  // namespace fusestep::window
