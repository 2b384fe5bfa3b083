#include "app/window/widgets/file_picker.h"

#include <fmt/format.h>

#include "app/window/widgets/controls.h"
#include "viz/text.h"

namespace fusestep::window {
namespace {

namespace fs = std::filesystem;

bool folder_item(const Surface& surface, const std::string& name) {
  const std::string label = viz::printable(name) + "/";
  ImGui::PushStyleColor(ImGuiCol_Text, im(surface.colours.muted));
  const bool picked = ImGui::Selectable(label.c_str(), false, ImGuiSelectableFlags_NoAutoClosePopups);
  ImGui::PopStyleColor();
  surface.mark_last_item(label);
  return picked;
}

}  // namespace

FilePicker list_folder(const fs::path& folder, const std::vector<std::string_view>& endings) {
  std::error_code failure;
  FilePicker picker{.folder =
                        fs::weakly_canonical(fs::absolute(folder.empty() ? "." : folder, failure), failure)};
  for (fs::directory_iterator entry(picker.folder, failure), end; entry != end; entry.increment(failure)) {
    const std::string name = entry->path().filename().string();
    std::error_code ignored;
    if (name.starts_with('.')) continue;
    if (entry->is_directory(ignored)) {
      picker.folders.push_back(name);
    } else if (std::ranges::any_of(endings,
                                   [&](std::string_view ending) { return name.ends_with(ending); })) {
      picker.files.push_back(name);
    }
  }
  if (failure) picker.problem = failure.message();
  std::ranges::sort(picker.folders);
  std::ranges::sort(picker.files);
  return picker;
}

std::optional<std::string> draw_file_picker(const Surface& surface, FilePicker& picker,
                                            std::string_view extension) {
  if (ImGui::IsWindowAppearing()) picker = list_folder(picker.folder, {extension});
  caption(surface.colours.selection, viz::printable(picker.folder.string()));
  ImGui::Separator();
  std::optional<fs::path> next;
  if (picker.folder.has_relative_path() && folder_item(surface, "..")) next = picker.folder.parent_path();
  std::optional<std::string> picked;
  for (const std::string& name : picker.files) {
    if (menu_item(surface, viz::printable(name))) picked = (picker.folder / name).string();
  }
  for (const std::string& name : picker.folders) {
    if (folder_item(surface, name)) next = picker.folder / name;
  }
  if (!picker.problem.empty()) {
    caption(surface.colours.bad, picker.problem);
  } else if (picker.files.empty()) {
    caption(surface.colours.faint, fmt::format("There is no {} file here.", extension));
  }
  if (next) picker = list_folder(*next, {extension});
  return picked;
}

}  // namespace fusestep::window
