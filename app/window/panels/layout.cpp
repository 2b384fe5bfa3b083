#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "app/window/panels/panels.h"
#include "app/window/widgets/controls.h"
#include "app/window/widgets/painter.h"
#include "engine/support/containers.h"

namespace fusestep::window {
namespace {

constexpr std::string_view kLegend =
    "Each colour is a row of the tensor, and fades along it. Grey: before the offset. Hollow: a gap. "
    "Red edge: overlap. Stacked: repeated by stride 0.";

std::vector<viz::StoredTensor> find_tensors(const SharedDocument& document, const std::stop_token&) {
  return viz::stored_tensors(document->compilation);
}

/// The selected tensor if it is in memory, and else the one from before.
const viz::StoredTensor& follow_selection(const Session& session, LayoutPanel& panel,
                                          const std::vector<viz::StoredTensor>& tensors) {
  for (const std::string& name : {session.selection.tensor.name, panel.tensor}) {
    const auto found = std::ranges::find(tensors, name, [](const auto& each) { return each.ref.name; });
    if (found != tensors.end()) return *found;
  }
  return tensors.front();
}

void draw_heading(const Context& context, const std::vector<viz::StoredTensor>& tensors,
                  const viz::StoredTensor& shown) {
  const FontScope font(context.theme.code, kCodeSize);
  menu(context, "tensor", shown.ref.name, [&] {
    for (const viz::StoredTensor& each : tensors) {
      if (menu_item(context, each.ref.name, &each == &shown)) select(context.session, each.ref);
      ImGui::SameLine();
      ImGui::TextDisabled("%s", each.role.c_str());
    }
  });
  for (const std::string& part : {shown.role + ",", fmt::format("{} {},", name_of(shown.type), shown.sizes),
                                  fmt::format("strides {}", shown.strides)}) {
    continue_line(width_of(part));
    caption(context.colours.muted, part);
  }
}

void draw_scroller(const Context& context, const viz::MemoryGrid& grid, std::int64_t& first_row) {
  const std::int64_t top = 0;
  const std::int64_t bottom = grid.rows - grid.rows_in_sight;
  if (button(context, "−###earlier", {"Earlier slots", first_row > top})) first_row -= grid.rows_in_sight;
  ImGui::SameLine(0, px(2));
  if (button(context, "+###later", {"Later slots", first_row < bottom})) first_row += grid.rows_in_sight;
  ImGui::SameLine();
  ImGui::SetNextItemWidth(-FLT_MIN);
  const std::string label = fmt::format("from slot {}", std::clamp(first_row, top, bottom) * grid.columns);
  ImGui::SliderScalar("##row", ImGuiDataType_S64, &first_row, &top, &bottom, label.c_str(),
                      ImGuiSliderFlags_NoInput | ImGuiSliderFlags_NoRoundToFormat);
  if (ImGui::IsWindowHovered()) first_row -= std::lround(ImGui::GetIO().MouseWheel * 3);
}

void draw_slots(const Context& context, LayoutPanel& panel, const viz::StoredTensor& tensor) {
  Point room = point(ImGui::GetContentRegionAvail());
  room.y -= ImGui::CalcTextSize(kLegend.data(), kLegend.data() + kLegend.size(), false, room.x).y + px(8);
  viz::MemoryGrid grid = viz::memory_grid(tensor, room * (1 / px(1)));
  if (grid.rows_in_sight < grid.rows) {
    grid = viz::memory_grid(tensor, (room - Point{0, ImGui::GetFrameHeightWithSpacing()}) * (1 / px(1)));
    draw_scroller(context, grid, panel.first_row);
  }
  panel.first_row = std::clamp<std::int64_t>(panel.first_row, 0, grid.rows - grid.rows_in_sight);
  panel.picture = viz::paint_memory(tensor, grid, panel.first_row, context.colours);

  const Viewpoint view{point(ImGui::GetCursorScreenPos()), px(1)};
  paint(panel.picture, view, context.theme);
  ImGui::Dummy(im(panel.picture.size * view.zoom));
  const viz::Hotspot* under = panel.picture.hotspot_at(view.to_picture(point(ImGui::GetMousePos())));
  if (under != nullptr) tip(under->tip);
  paragraph(context.colours.faint, kLegend);
}

void draw_contents(const Context& context, LayoutPanel& panel) {
  panel.tensors.get(context.session.jobs, context.session.document, find_tensors);
  const auto& [tensors, error] = panel.tensors.latest();
  if (error) return notice(context, "The layouts cannot be found", *error);
  if (!tensors) return;
  if (tensors->empty()) return paragraph(context.colours.muted, "No tensor lies in global memory.");

  const viz::StoredTensor& tensor = follow_selection(context.session, panel, *tensors);
  if (is_news(panel.tensor, tensor.ref.name)) panel.first_row = 0;
  draw_heading(context, *tensors, tensor);
  paragraph(context.colours.text, tensor.summary);
  context.mark_last_item(tensor.summary);
  if (tensor.slots() > 0) draw_slots(context, panel, tensor);
}

}  // namespace

void draw_layout(const Context& context, LayoutPanel& panel) {
  padded([&] { draw_contents(context, panel); }, true);
}

}  // namespace fusestep::window
