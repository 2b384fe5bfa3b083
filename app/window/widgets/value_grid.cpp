#include "app/window/widgets/value_grid.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <imgui_internal.h>

#include <cmath>

#include "app/window/widgets/controls.h"

namespace fusestep::window {
namespace {

/// The cells in sight along one direction.
struct Span {
  std::int64_t total = 0;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// Applies the wheel, draws the scroll bar in `track`, and keeps `first` in range.
Span scroll(ImGuiAxis axis, const Rect& track, std::int64_t total, float fitting, float wheel,
            std::int64_t& first) {
  const std::int64_t count = std::min(total, std::max<std::int64_t>(1, std::int64_t(fitting)));
  ImS64 position = std::clamp<std::int64_t>(first - std::lround(wheel), 0, total - count);
  if (count < total) {
    ImGui::ScrollbarEx({im(track.min), im(track.max)}, ImGui::GetID(static_cast<int>(axis)), axis, &position,
                       count, total);
  }
  first = std::clamp<std::int64_t>(position, 0, total - count);
  return {total, first, count};
}

std::string row_label(const ValueGrid& grid, std::int64_t row) {
  if (grid.sizes.size() < 2) return grid.sizes.empty() ? "[]" : fmt::format("[{}]", row);
  return fmt::format("[{}, :]",
                     fmt::join(index_at(row, Shape(grid.sizes.begin(), grid.sizes.end() - 1)), ", "));
}

void draw_cell(const Context& context, const GridCell& cell, const Rect& area, double largest) {
  const viz::Palette& colours = context.colours;
  const bool finite = std::isfinite(cell.value);
  const float strength = finite && largest > 0 ? float(std::abs(cell.value) / largest) * 0.3F : 0;
  const Colour tint = (cell.value < 0 ? colours.block : colours.unrolled).faded(strength);
  fill({area.min, area.max - Point{1, 1}}, cell.wrong ? colours.bad.faded(0.45F) : tint);
  const std::string text = cell.wrong ? "✗" + cell.text : cell.text;
  put_text({area.max.x - px(6) - width_of(text), area.centre().y - ImGui::GetFontSize() / 2},
           finite ? colours.text : colours.step, text);
}

void draw_cells(const Context& context, const ValueGrid& grid, Span rows, Span columns, Point corner,
                Point size) {
  const auto position_of = [&](std::int64_t nth) {
    return (rows.first + nth / columns.count) * columns.total + columns.first + nth % columns.count;
  };
  std::vector<GridCell> cells;
  double largest = 0;
  for (std::int64_t nth = 0; nth < rows.count * columns.count; ++nth) {
    cells.push_back(grid.cell(position_of(nth)));
    if (std::isfinite(cells.back().value)) largest = std::max(largest, std::abs(cells.back().value));
  }
  for (std::int64_t nth = 0; nth < std::ssize(cells); ++nth) {
    const auto [row, column] = std::div(nth, columns.count);
    const Rect area = Rect::at(corner + Point{float(column) * size.x, float(row) * size.y}, size);
    draw_cell(context, cells[nth], area, largest);
    if (ImGui::IsWindowHovered() && area.holds(point(ImGui::GetMousePos())))
      show_tip(grid.tip(position_of(nth)));
  }
}

}  // namespace

void draw_value_grid(const Context& context, const ValueGrid& grid, std::int64_t& first_row,
                     std::int64_t& first_column) {
  const std::int64_t elements = element_count(grid.sizes);
  if (elements == 0) return paragraph(context.colours.muted, "The tensor has no elements.");
  const std::int64_t total_rows = elements / grid.columns();
  const FontScope font(context.theme.code, kCodeSize);
  ImGui::BeginChild("values", {0, std::max(ImGui::GetContentRegionAvail().y, px(140))}, ImGuiChildFlags_None,
                    ImGuiWindowFlags_NoScrollbar | ImGuiWindowFlags_NoScrollWithMouse);
  const Rect whole = Rect::at(point(ImGui::GetWindowPos()), point(ImGui::GetWindowSize()));
  const float bar = ImGui::GetStyle().ScrollbarSize;
  const Point size{std::round(width_of("-1.2345e-05") + px(12)), std::round(ImGui::GetFontSize() + px(6))};
  const Rect body{whole.min + Point{width_of(row_label(grid, total_rows - 1)) + px(10), size.y},
                  whole.max - Point{bar, bar}};
  context.mark("values", body);

  const ImGuiIO& io = ImGui::GetIO();
  Point wheel = ImGui::IsWindowHovered() ? Point{io.MouseWheelH, io.MouseWheel} : Point{};
  if (io.KeyShift) std::swap(wheel.x, wheel.y);
  const Span rows = scroll(ImGuiAxis_Y, {{body.max.x, body.min.y}, {whole.max.x, body.max.y}}, total_rows,
                           body.height() / size.y, wheel.y * 3, first_row);
  const Span columns = scroll(ImGuiAxis_X, {{body.min.x, body.max.y}, {body.max.x, whole.max.y}},
                              grid.columns(), body.width() / size.x, wheel.x, first_column);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    put_text({whole.min.x, body.min.y + float(row) * size.y + px(3)}, context.colours.faint,
             row_label(grid, rows.first + row));
  }
  for (std::int64_t column = 0; column < columns.count && grid.sizes.size() > 1; ++column) {
    const std::string label = std::to_string(columns.first + column);
    put_text({body.min.x + float(column + 1) * size.x - px(6) - width_of(label), whole.min.y + px(3)},
             context.colours.faint, label);
  }
  draw_cells(context, grid, rows, columns, body.min, size);
  ImGui::EndChild();
}

}  // namespace fusestep::window
