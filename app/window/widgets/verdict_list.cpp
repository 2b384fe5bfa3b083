#include "app/window/widgets/verdict_list.h"

#include <fmt/format.h>

#include "app/window/widgets/controls.h"
#include "engine/support/containers.h"
#include "viz/segment_facts.h"
#include "viz/sizes.h"

namespace fusestep::window {

void section(const Context& context, std::string_view title) {
  const FontScope font(context.theme.bold, kTextSize);
  caption(context.colours.muted, title);
}

void tensor_buttons(const Context& context, const std::string& scope, const std::vector<Culprit>& tensors,
                    Colour tint) {
  constexpr int kMostButtons = 12;
  Session& session = context.session;
  const Graph& graph = session.compilation().segmentation->graph;
  const FontScope font(context.theme.code, kCodeSize);
  for (int index = 0; index < std::min(length(tensors), kMostButtons); ++index) {
    const viz::TensorRef ref = viz::ref_of(graph, tensors[index].tensor);
    const ButtonStyle style{
        .tip = viz::type_text(graph, tensors[index].tensor, session.compilation().bindings),
        .tint = ref == session.selection.tensor ? context.colours.selection : tint};
    ImGui::PushID(index);
    if (next_button(context,
                    fmt::format("{}###{} {}", viz::culprit_text(graph, tensors[index]), scope, ref.name),
                    style))
      select_part(session, session.selection.part, ref);
    ImGui::PopID();
  }
  if (length(tensors) <= kMostButtons) return;
  const std::string more = fmt::format("+{}", length(tensors) - kMostButtons);
  continue_line(width_of(more));
  caption(context.colours.faint, more);
}

void tensor_buttons(const Context& context, const std::string& scope, const std::vector<TensorId>& tensors) {
  std::vector<Culprit> whole;
  whole.reserve(tensors.size());
  for (const TensorId tensor : tensors) whole.push_back({tensor});
  tensor_buttons(context, scope, whole);
}

void draw_verdicts(const Context& context, const std::vector<Verdict>& verdicts) {
  const viz::Palette& colours = context.colours;
  for (const auto& [schedulers, objection] : viz::sayings_of(verdicts)) {
    const bool matters = objection != nullptr && objection->kind != Objection::Kind::NotItsKind;
    const Colour colour = objection == nullptr ? colours.good : matters ? colours.bad : colours.muted;
    const std::string who = schedulers.empty() ? "before any scheduler is asked" : schedulers;
    const float indent = ImGui::GetCursorPosX() + px(18);
    paragraph(colour, objection == nullptr ? "✓" : "✗");
    ImGui::SameLine(indent);
    ImGui::BeginGroup();
    ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, px(1));
    paragraph(colour, who);
    if (objection != nullptr) continue_line(width_of(objection->text));
    if (objection != nullptr)
      paragraph(matters ? colours.text : mix(colours.faint, colours.muted, 0.5F), objection->text);
    ImGui::PopStyleVar();
    ImGui::EndGroup();
    context.mark_last_item((objection == nullptr ? "accepted by " : "declined by ") + who);
  }
}

}  // namespace fusestep::window
