#include "app/window/widgets/file_picker.h"

#include <fmt/format.h>

#include "app/window/widgets/controls.h"
#include "viz/text.h"

namespace fusestep::window {
namespace {

namespace fs = std::filesystem;

FilePicker entered(const fs::path& folder, std::string_view extension) {
  std::error_code failure;
  FilePicker picker{.folder =
                        fs::weakly_canonical(fs::absolute(folder.empty() ? "." : folder, failure), failure)};
  for (fs::directory_iterator entry(picker.folder, failure), end; entry != end; entry.increment(failure)) {
    const std::string name = entry->path().filename().string();
    std::error_code ignored;
    if (name.starts_with('.')) continue;
    if (entry->is_directory(ignored)) {
      picker.folders.push_back(name);
    } else if (name.ends_with(extension)) {
      picker.files.push_back(name);
    }
  }
  if (failure) picker.problem = failure.message();
  std::ranges::sort(picker.folders);
  std::ranges::sort(picker.files);
  return picker;
}

bool folder_item(const Context& context, const std::string& name) {
  const std::string label = viz::printable(name) + "/";
  ImGui::PushStyleColor(ImGuiCol_Text, im(context.colours.muted));
  const bool picked = ImGui::Selectable(label.c_str(), false, ImGuiSelectableFlags_NoAutoClosePopups);
  ImGui::PopStyleColor();
  context.mark_last_item(label);
  return picked;
}

}  // namespace

std::optional<std::string> draw_file_picker(const Context& context, FilePicker& picker,
                                            std::string_view extension) {
  if (ImGui::IsWindowAppearing()) picker = entered(picker.folder, extension);
  caption(context.colours.selection, viz::printable(picker.folder.string()));
  ImGui::Separator();
  std::optional<fs::path> next;
  if (picker.folder.has_relative_path() && folder_item(context, "..")) next = picker.folder.parent_path();
  std::optional<std::string> picked;
  for (const std::string& name : picker.files) {
    if (menu_item(context, viz::printable(name))) picked = (picker.folder / name).string();
  }
  for (const std::string& name : picker.folders) {
    if (folder_item(context, name)) next = picker.folder / name;
  }
  if (!picker.problem.empty()) {
    caption(context.colours.bad, picker.problem);
  } else if (picker.files.empty()) {
    caption(context.colours.faint, fmt::format("There is no {} file here.", extension));
  }
  if (next) picker = entered(*next, extension);
  return picked;
}

}  // namespace fusestep::window
