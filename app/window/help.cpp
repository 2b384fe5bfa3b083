#include "app/window/help.h"

#include <imgui.h>
#include <imgui_stdlib.h>

#include "app/window/app.h"
#include "app/window/glossary.h"
#include "app/window/menus.h"
#include "app/window/step_bar.h"
#include "app/window/widgets/controls.h"

namespace fusestep::window {
namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

Rows key_rows(App& app) {
  Rows rows;
  for (const auto& [keys, effect] : step_keys()) rows.emplace_back(keys, effect);
  rows.insert(rows.end(), {{"Ctrl+F, F3", "Search the code, and go to the next match"},
                           {"Ctrl+E", "Edit the script or the CUDA"},
                           {"Ctrl+Enter", "Apply that edit"}});
  std::ranges::move(shortcuts(app), std::back_inserter(rows));
  return rows;
}

Rows term_rows() {
  Rows rows;
  for (const Term& term : glossary()) rows.emplace_back(term.word, term.meaning);
  return rows;
}

void draw_rows(const Surface& surface, const char* name, const Rows& rows, const std::string& search,
               Point size) {
  ImGui::PushStyleColor(ImGuiCol_ChildBg, im(surface.colours.surface));
  ImGui::BeginChild(name, im(size), ImGuiChildFlags_AlwaysUseWindowPadding);
  ImGui::PopStyleColor();
  const float indent = std::min(px(140), ImGui::GetWindowWidth() * 0.4F);
  for (const auto& [word, meaning] : rows) {
    if (!mentions(word, search) && !mentions(meaning, search)) continue;
    {
      const FontScope font(surface.theme.bold, kTextSize);
      paragraph(surface.colours.selection, word);
    }
    surface.mark_last_item(word);
    ImGui::SameLine(std::max(indent, ImGui::GetItemRectSize().x + px(20)));
    paragraph(surface.colours.text, meaning);
  }
  ImGui::EndChild();
}

}  // namespace

void draw_help(App& app, const Surface& surface, float height) {
  if (ImGui::IsWindowAppearing()) ImGui::SetKeyboardFocusHere();
  ImGui::SetNextItemWidth(-FLT_MIN);
  ImGui::InputTextWithHint("##search", "Search", &app.help_search);
  surface.mark_last_item("search");
  draw_rows(surface, "keys", key_rows(app), app.help_search,
            {ImGui::GetContentRegionAvail().x * 0.42F, height});
  ImGui::SameLine();
  draw_rows(surface, "terms", term_rows(), app.help_search, {0, height});
}

}  // namespace fusestep::window
