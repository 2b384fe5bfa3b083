#include "app/window/hunt/parts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <filesystem>

#include "app/window/toolbar.h"
#include "app/window/widgets/controls.h"
#include "app/window/widgets/finding_list.h"
#include "app/window/widgets/tensor_panes.h"
#include "engine/frontend/script_writer.h"
#include "engine/pipeline/segment_list.h"
#include "engine/support/containers.h"
#include "viz/text.h"

namespace fusestep::window {
namespace {

viz::TensorRef trail_tensor(const Session& session, const Trail& trail) {
  if (!trail.tensor.valid()) return {};
  return {session.compilation().script->graph[trail.tensor].name, trail.tensor};
}

bool has_segment(const Session& session, const Trail& trail) {
  return trail.segment >= 0 && trail.segment < length(session.compilation().segments);
}

}  // namespace

void card(const Surface& surface, const std::string& name, Colour colour,
          const std::function<void()>& contents) {
  ImGui::PushStyleColor(ImGuiCol_ChildBg, im(colour.faded(0.09F)));
  ImGui::PushStyleVar(ImGuiStyleVar_ChildRounding, px(6));
  ImGui::BeginChild(name.c_str(), {}, ImGuiChildFlags_AutoResizeY | ImGuiChildFlags_AlwaysUseWindowPadding);
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
  contents();
  ImGui::EndChild();
  surface.mark_last_item(name);
}

void card_heading(const Surface& surface, Colour colour, std::string_view text) {
  const FontScope font(surface.theme.bold, kTextSize);
  paragraph(colour, text);
}

void text_table(const Surface& surface, const std::string& name, const std::vector<std::string>& titles,
                const std::vector<std::vector<TextCell>>& rows) {
  constexpr ImGuiTableFlags kFlags =
      ImGuiTableFlags_RowBg | ImGuiTableFlags_PadOuterX | ImGuiTableFlags_NoSavedSettings;
  ImGui::PushStyleVar(ImGuiStyleVar_CellPadding, {px(7), px(3)});
  if (ImGui::BeginTable(name.c_str(), length(titles), kFlags)) {
    const auto is_last = [&](int column) { return column + 1 == length(titles); };
    for (int column = 0; column < length(titles); ++column)
      ImGui::TableSetupColumn(
          "", is_last(column) ? ImGuiTableColumnFlags_WidthStretch : ImGuiTableColumnFlags_WidthFixed);
    const auto draw_cell = [&](int column, const std::string& text, Colour colour) {
      ImGui::TableNextColumn();
      if (is_last(column)) return paragraph(colour, text);
      ImGui::TextColored(ImGui::ColorConvertU32ToFloat4(im(colour)), "%s", viz::elide(text, 32).c_str());
    };
    for (int column = 0; column < length(titles); ++column)
      draw_cell(column, titles[column], surface.colours.muted);
    for (const std::vector<TextCell>& row : rows) {
      ImGui::TableNextRow();
      for (int column = 0; column < length(row); ++column)
        draw_cell(column, row[column].text,
                  row[column].colour.visible() ? row[column].colour : surface.colours.text);
    }
    ImGui::EndTable();
    surface.mark_last_item(name);
  }
  ImGui::PopStyleVar();
}

void select_trail(Session& session, const Trail& trail) {
  if (has_segment(session, trail) && trail.cuda_line > 0)
    return select_code(session, {trail.segment, trail.cuda_line}, trail_tensor(session, trail));
  if (has_segment(session, trail))
    return select_part(session, viz::SegmentPart::segment(trail.segment), trail_tensor(session, trail));
  select(session, trail_tensor(session, trail));
}

void draw_trail(const Context& context, const std::string& name, const Trail& trail) {
  Session& session = context.session;
  bool is_first = true;
  const auto link = [&](const std::string& label, const char* part, const std::string& advice) {
    if (!std::exchange(is_first, false)) {
      continue_line(width_of("→") + button_width(label) + ImGui::GetStyle().ItemSpacing.x);
      caption(context.colours.muted, "→");
      ImGui::SameLine();
    }
    return button(context, fmt::format("{}###{} {}", label, name, part),
                  {.tip = advice, .tint = context.colours.selection});
  };
  const viz::TensorRef tensor = trail_tensor(session, trail);
  if (has_segment(session, trail) &&
      link(SegmentList(session.compilation()).title(trail.segment), "segment", "Show it in Segments")) {
    select_part(session, viz::SegmentPart::segment(trail.segment), tensor);
    bring_forward(context.workspace, Panel::Segments);
  }
  if (!tensor.valid()) return;
  if (link(viz::printable(tensor.name), "tensor", "Select it, and show the CUDA that computes it")) {
    select_trail(session, trail);
    if (has_segment(session, trail)) bring_forward(context.workspace, Panel::Cuda);
  }
  if (trail.index && link(fmt::format("element {}", *trail.index), "element", "Show it in Tensors")) {
    session.element_request = {trail.tensor, *trail.index};
    bring_forward(context.workspace, Panel::Tensors);
  }
}

const RunResult* result_or_offer(const Context& context, std::string_view invitation) {
  const Runner& runner = context.session.runner;
  if (runner.last().value) return runner.last().value.get();
  draw_missing_run(context, invitation);
  return nullptr;
}

std::function<SharedDocument()> document_as_shown(const Session& session) {
  const bool is_edited = session.editor.has_edited_calls() || session.editor.inputs() != nullptr;
  return [shown = session.document, is_edited]() -> SharedDocument {
    if (!is_edited || !shown->compilation.script) return shown;
    const Script& script = *shown->compilation.script;
    return std::make_shared<const Document>(Document{.path = shown->path,
                                                     .text = write_script(script, script.schedule),
                                                     .inputs = shown->inputs,
                                                     .compilation = shown->compilation});
  };
}

std::string device_flag(DeviceChoice device) {
  return std::array{"auto", "gpu", "virtual", "reference"}.at(static_cast<size_t>(device));
}

std::string file_stem(const Session& session) {
  const std::string stem = std::filesystem::path(file_name(session)).stem().string();
  return stem.empty() || stem.starts_with('<') ? "fusion" : stem;
}

}  // namespace fusestep::window
