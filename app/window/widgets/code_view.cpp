#include "app/window/widgets/code_view.h"

#include <cmath>

#include "app/window/widgets/controls.h"
#include "engine/support/containers.h"
#include "viz/text.h"

namespace fusestep::window {
namespace {

struct Grid {
  float character = 0;  ///< The width of one.
  float row = 0;
  float gutter = 0;
};

Colour colour_of(Ink ink, const viz::Palette& colours) {
  switch (ink) {
    case Ink::Name: return colours.text;
    case Ink::Call: return mix(colours.selection, colours.text, 0.25F);
    case Ink::Keyword: return colours.block;
    case Ink::Type: return colours.broadcast;
    case Ink::Number: return colours.reduction;
    case Ink::String: return colours.thread;
    case Ink::Comment: return mix(colours.faint, colours.muted, 0.35F);
    case Ink::Invalid: return colours.bad;
    case Ink::Plain: break;
  }
  return colours.muted;
}

int first_row_of(const CodeView& view, int line) {
  return static_cast<int>(std::ranges::lower_bound(view.rows, line - 1, {}, &CodeRow::line) -
                          view.rows.begin());
}

void scroll_as_asked(CodeView& view, const Grid& grid) {
  if (view.top_line > 0) {
    ImGui::SetScrollY(float(first_row_of(view, std::exchange(view.top_line, 0))) * grid.row);
  } else if (view.reveal_line > 0) {
    scroll_to_row(first_row_of(view, std::exchange(view.reveal_line, 0)), grid.row);
  }
}

/// Draws one row into `area`, and returns the name that the mouse is over.
std::string draw_row(const Context& context, const CodeView& view, const CodeRow& row, const Rect& area,
                     const Grid& grid) {
  const auto lit = view.lit.find(row.line + 1);
  if (lit != view.lit.end()) {
    fill(area, lit->second.faded(0.16F));
    fill({area.min, {area.min.x + px(3), area.max.y}}, lit->second);
  }
  const float y = area.min.y + (grid.row - ImGui::GetFontSize()) / 2;
  if (row.begin == 0) {
    const std::string number = std::to_string(row.line + 1);
    put_text({area.min.x + grid.gutter - px(10) - width_of(number), y},
             lit != view.lit.end() ? lit->second : context.colours.faint, number);
    context.mark("line " + number, Rect::at(area.min, {grid.gutter, grid.row}));
  }

  std::string hovered;
  const std::string_view text = view.fitted[row.line].text;
  for (const CodeLine::Token& token : view.fitted[row.line].tokens) {
    const size_t begin = std::max(token.begin, row.begin);
    const size_t end = std::min(token.end, row.end);
    if (begin >= end) continue;
    const std::string_view piece = text.substr(begin, end - begin);
    const int column = row.indent + viz::columns(text.substr(row.begin, begin - row.begin));
    const Rect cell = Rect::at({area.min.x + grid.gutter + float(column) * grid.character, area.min.y},
                               {float(viz::columns(piece)) * grid.character, grid.row});
    if (token.ink == Ink::Name) {
      if (piece == view.lit_name) fill(cell, context.colours.selection.faded(0.35F), px(3));
      if (cell.holds(point(ImGui::GetMousePos()))) hovered = piece;
    }
    put_text({cell.min.x, y}, colour_of(token.ink, context.colours), piece);
  }
  return hovered;
}

}  // namespace

std::optional<CodeClick> draw_code(const Context& context, CodeView& view) {
  const FontScope font(context.theme.code, kCodeSize);
  Grid grid{.character = width_of(std::string(100, '0')) / 100,
            .row = std::round(ImGui::GetFontSize() + px(2))};
  grid.gutter = std::round(float(std::to_string(view.listing.size()).size()) * grid.character + px(18));
  const float width = ImGui::GetContentRegionAvail().x - ImGui::GetStyle().ScrollbarSize;
  if (is_news(view.columns, std::max(1, int((width - grid.gutter) / grid.character)))) {
    const int top = view.rows.empty() ? 0 : view.rows[std::min(view.top_row, length(view.rows) - 1)].line + 1;
    if (view.top_line == 0) view.top_line = top;
    view.fitted = tighten_comments(view.listing, view.columns);
    view.rows = wrap_listing(view.fitted, view.columns);
  }

  ImGui::SetNextWindowContentSize({0, float(view.rows.size()) * grid.row + px(6)});
  ImGui::BeginChild("code");
  scroll_as_asked(view, grid);
  view.top_row = int(ImGui::GetScrollY() / grid.row);
  const int end_row =
      std::min(length(view.rows), view.top_row + int(ImGui::GetWindowHeight() / grid.row) + 2);
  const Point corner = point(ImGui::GetCursorScreenPos());
  const bool clicked = ImGui::IsWindowHovered() && ImGui::IsMouseClicked(ImGuiMouseButton_Left);
  std::optional<CodeClick> click;
  for (int index = view.top_row; index < end_row; ++index) {
    const Rect area = Rect::at(corner + Point{0, float(index) * grid.row}, {width, grid.row});
    std::string name = draw_row(context, view, view.rows[index], area, grid);
    if (clicked && area.holds(point(ImGui::GetMousePos())))
      click = {view.rows[index].line + 1, std::move(name)};
  }
  ImGui::EndChild();
  return click;
}

}  // namespace fusestep::window
