#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/window/panels/panels.h"
#include "app/window/widgets/controls.h"
#include "app/window/widgets/loop_picker.h"
#include "app/window/widgets/painter.h"
#include "engine/support/wording.h"
#include "viz/sizes.h"

namespace fusestep::window {
namespace {

viz::Coverage compute(const ElementsPanel::Key& key, const std::stop_token& stop) {
  const auto& [document, moment, tensor, position, index] = key;
  const Compilation& compilation = document->compilation;
  return viz::coverage(viz::graph_at(compilation, moment), compilation.bindings, tensor, position, index,
                       stop);
}

void draw_index_controls(const Context& context, std::int64_t& index, std::int64_t extent) {
  const std::int64_t first = 0;
  const std::int64_t last = extent - 1;
  if (button(context, "−###previous index", {.enabled = index > first})) --index;
  ImGui::SameLine(0, px(2));
  if (button(context, "+###next index", {.enabled = index < last})) ++index;
  ImGui::SameLine();
  ImGui::SetNextItemWidth(-FLT_MIN);
  ImGui::SliderScalar("##index", ImGuiDataType_S64, &index, &first, &last, "index %lld");
  tip("Drag, or Ctrl+click to type");
  index = std::clamp(index, first, last);
}

std::string summary_of(const viz::Coverage& coverage) {
  std::string text = fmt::format("Covers {}{} of [{}]", coverage.complete ? "" : "at least ",
                                 counted(coverage.covered, "element"), fmt::join(coverage.sizes, ", "));
  if (coverage.past_the_end > 0) text += fmt::format("; {} past the end", coverage.past_the_end);
  return text + ".";
}

std::string details_of(const viz::Coverage& coverage) {
  std::string text;
  if (coverage.cell_rows * coverage.cell_columns > 1) {
    text = fmt::format("A cell is {} × {} elements. ", coverage.cell_rows, coverage.cell_columns);
  }
  if (!coverage.first.empty()) text += "In loop order:";
  for (const auto& index : coverage.first) text += fmt::format(" [{}]", fmt::join(index, ", "));
  return std::ssize(coverage.first) < coverage.covered ? text + " …" : text;
}

void draw_coverage(const Context& context, const viz::Coverage& coverage) {
  const std::string summary = summary_of(coverage);
  paragraph(context.colours.text, summary);
  context.mark_last_item(summary);
  const std::string details = details_of(coverage);
  Point room = point(ImGui::GetContentRegionAvail());
  room.y = std::max(room.y - ImGui::CalcTextSize(details.c_str(), nullptr, false, room.x).y - px(8), px(60));
  const viz::Picture picture = viz::paint_coverage(coverage, room, context.colours);
  paint(picture, {point(ImGui::GetCursorScreenPos())}, context.theme);
  ImGui::Dummy(im(picture.size));
  tip("The last axis runs across; the others run down.");
  paragraph(context.colours.muted, details);
}

void draw_contents(const Context& context, ElementsPanel& panel) {
  Session& session = context.session;
  const auto [tensor, position] = draw_loop_picker(context, session.graph);
  if (position < 0) return paragraph(context.colours.muted, "There is no loop to pick.");
  const AxisId axis = session.graph[tensor].loop[position].axis;
  const std::int64_t extent =
      viz::known_value(session.graph[axis].extent, session.compilation().bindings).value_or(0);
  if (extent <= 0) return paragraph(context.colours.muted, "This loop has no iterations that are known.");
  draw_index_controls(context, panel.index, extent);

  panel.coverage.get(session.jobs, {session.document, session.moment, tensor, position, panel.index},
                     compute);
  const auto& shown = panel.coverage.latest();
  if (shown.error) notice(context, "The elements cannot be found", *shown.error);
  if (shown.value) draw_coverage(context, *shown.value);
}

}  // namespace

void draw_elements(const Context& context, ElementsPanel& panel) {
  padded([&] { draw_contents(context, panel); }, true);
}

}  // namespace fusestep::window
