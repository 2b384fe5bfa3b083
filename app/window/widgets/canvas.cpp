#include "app/window/widgets/canvas.h"

#include <cmath>

#include "app/window/widgets/controls.h"
#include "app/window/widgets/painter.h"

namespace fusestep::window {
namespace {

constexpr float kSmallestZoom = 0.01F;
constexpr float kSmallestLegibleZoom = 0.5F;
constexpr float kLargestFittedZoom = 1.25F;
constexpr float kLargestZoom = 4;

/// Centres the picture. One that is too large at zoom `smallest` starts at its top left.
void fit(Canvas& canvas, Point room, float smallest) {
  const Point size = canvas.picture.size;
  const float whole = std::min(room.x / std::max(size.x, 1.0F), room.y / std::max(size.y, 1.0F));
  canvas.zoom = std::clamp(whole, px(smallest), px(kLargestFittedZoom));
  const Point spare = room - size * canvas.zoom;
  canvas.pan = {std::round(std::max(spare.x / 2, 0.0F)), std::round(std::max(spare.y / 2, 0.0F))};
}

/// `anchor`, from the pane's corner, stays where it is.
void zoom_about(Canvas& canvas, Point anchor, float factor) {
  const float zoom = std::clamp(canvas.zoom * factor, px(kSmallestZoom), px(kLargestZoom));
  canvas.pan = anchor - (anchor - canvas.pan) * (zoom / canvas.zoom);
  canvas.zoom = zoom;
  canvas.steered = true;
}

void pan_to_revealed(Canvas& canvas, Point room) {
  const viz::TensorRef wanted = std::exchange(canvas.reveal, {});
  const auto found = std::ranges::find_if(canvas.picture.hotspots, [&](const viz::Hotspot& hotspot) {
    return wanted.valid() && hotspot.tensor.name == wanted.name;
  });
  if (found == canvas.picture.hotspots.end()) return;
  const Rect area = Viewpoint{canvas.pan, canvas.zoom}.to_screen(found->area);
  const Point size = canvas.picture.size * canvas.zoom;
  const auto centred = [](float pan, float low, float high, float extent, float space) {
    if ((low >= 0 && high <= space) || high - low > space) return pan;
    const float spare = space - extent;
    return std::clamp(pan + (space - low - high) / 2, std::min(spare, 0.0F), std::max(spare, 0.0F));
  };
  canvas.pan = {centred(canvas.pan.x, area.min.x, area.max.x, size.x, room.x),
                centred(canvas.pan.y, area.min.y, area.max.y, size.y, room.y)};
}

void steer(Canvas& canvas, const Rect& pane) {
  const ImGuiIO& io = ImGui::GetIO();
  if (ImGui::IsItemActive() && ImGui::IsMouseDragging(ImGuiMouseButton_Left)) {
    canvas.pan = canvas.pan + point(io.MouseDelta);
    canvas.steered = true;
  }
  if (ImGui::IsItemHovered() && io.MouseWheel != 0) {
    zoom_about(canvas, point(io.MousePos) - pane.min, std::pow(1.15F, io.MouseWheel));
  }
}

void draw_zoom_buttons(const Context& context, Canvas& canvas, const Rect& pane) {
  ImGui::SetCursorScreenPos({pane.min.x + px(8), pane.max.y - ImGui::GetFrameHeight() - px(6)});
  if (button(context, "−", {.tip = "Zoom out (or turn the wheel)"}))
    zoom_about(canvas, pane.size() * 0.5F, 0.8F);
  ImGui::SameLine(0, px(2));
  if (button(context, "+", {.tip = "Zoom in (or turn the wheel)"}))
    zoom_about(canvas, pane.size() * 0.5F, 1.25F);
  ImGui::SameLine(0, px(2));
  if (button(context, "Fit", {.tip = "Show the whole picture"})) {
    fit(canvas, pane.size(), kSmallestZoom);
    canvas.steered = false;
  }
}

void mark_tensors_in_sight(const Context& context, const Canvas& canvas, const Viewpoint& view,
                           const Rect& pane) {
  for (const viz::Hotspot& hotspot : canvas.picture.hotspots) {
    const Rect area = view.to_screen(hotspot.area);
    if (!pane.overlaps(area)) continue;
    context.mark(hotspot.axis.valid() ? "axis " + std::to_string(hotspot.axis.index) : hotspot.tensor.name,
                 area);
  }
}

}  // namespace

std::optional<viz::Hotspot> draw_canvas(const Context& context, Canvas& canvas, float reserved) {
  ImGui::BeginChild("canvas", {0, -reserved}, ImGuiChildFlags_None,
                    ImGuiWindowFlags_NoScrollbar | ImGuiWindowFlags_NoScrollWithMouse);
  const Point room{std::max(ImGui::GetWindowWidth(), 1.0F), std::max(ImGui::GetWindowHeight(), 1.0F)};
  const Rect pane = Rect::at(point(ImGui::GetWindowPos()), room);
  if (is_news(canvas.fitted_picture, canvas.picture.size)) {
    canvas.steered = false;
    canvas.fitted_room = {};
  }
  if (is_news(canvas.fitted_room, room) && !canvas.steered) fit(canvas, room, kSmallestLegibleZoom);
  pan_to_revealed(canvas, room);

  ImGui::SetNextItemAllowOverlap();
  const bool released = ImGui::InvisibleButton("picture", im(room));
  const bool clicked =
      released && ImGui::GetIO().MouseDragMaxDistanceSqr[ImGuiMouseButton_Left] < px(5) * px(5);
  context.mark("canvas", pane);
  steer(canvas, pane);

  const Viewpoint view{pane.min + canvas.pan, canvas.zoom};
  const viz::Hotspot* under = ImGui::IsItemHovered()
                                  ? canvas.picture.hotspot_at(view.to_picture(point(ImGui::GetMousePos())))
                                  : nullptr;
  if (under != nullptr && !ImGui::IsItemActive()) show_tip(under->tip);
  fill(pane, mix(context.colours.backdrop, context.colours.surface, 0.35F));
  paint(canvas.picture, view, context.theme);
  mark_tensors_in_sight(context, canvas, view, pane);
  draw_zoom_buttons(context, canvas, pane);
  ImGui::EndChild();
  if (!clicked) return std::nullopt;
  return under != nullptr ? *under : viz::Hotspot{};
}

}  // namespace fusestep::window
