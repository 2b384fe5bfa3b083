#include "app/window/widgets/script_export.h"

#include <imgui.h>
#include <imgui_stdlib.h>

#include <filesystem>

#include "app/window/widgets/controls.h"
#include "engine/data/files.h"

namespace fusestep::window {
namespace {

std::string suggested_path(const Document& document, const std::string& suffix) {
  const std::string stem = std::filesystem::path(document.path).stem().string();
  return (stem.starts_with('<') || stem == "-" ? "fusion" : stem) + suffix;
}

}  // namespace

void draw_script_export(const Context& context, ScriptExport& state, const std::string& heading,
                        const std::string& suffix, const std::function<std::string()>& script) {
  if (state.suffix != suffix) state = {.suffix = suffix};
  if (state.path.empty() && !ImGui::IsAnyItemActive())
    state.path = suggested_path(*context.session.document, suffix);
  caption(context.colours.muted, heading);
  ImGui::SetNextItemWidth(px(320));
  ImGui::InputText("##path", &state.path);
  context.mark_last_item("path");

  std::error_code ignored;
  const bool replaces = state.path != state.saved && std::filesystem::exists(state.path, ignored);
  const bool save = button(
      context, replaces ? "Replace the file" : "Save",
      {.enabled = !state.path.empty(), .tint = replaces ? context.colours.bad : context.colours.selection});
  ImGui::SameLine();
  const bool copy = button(context, "Copy");
  try {
    if (save || copy) state.error.reset();
    if (copy) ImGui::SetClipboardText(script().c_str());
    if (save) {
      write_file(state.path, script());
      state.saved = state.path;
    }
  } catch (const Error& error) {
    state.error = error;
  }
  if (state.error) {
    paragraph(context.colours.bad, state.error->what());
  } else if (!state.saved.empty()) {
    paragraph(context.colours.good, "Saved " + std::filesystem::absolute(state.saved, ignored).string());
  }
}

}  // namespace fusestep::window
