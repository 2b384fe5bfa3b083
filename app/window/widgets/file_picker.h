#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/window/context.h"

namespace fusestep::window {

/// A folder and what it held when it was entered.
struct FilePicker {
  std::filesystem::path folder;  ///< Empty is the working directory.
  std::vector<std::string> folders;
  std::vector<std::string> files;
  std::string problem;
};

/// Lists the folders in `folder`, and the files whose names end in one of `endings`.
FilePicker list_folder(const std::filesystem::path& folder, const std::vector<std::string_view>& endings);

/// The contents of a menu that walks through folders. Returns a file with this extension once it is clicked.
std::optional<std::string> draw_file_picker(const Surface& surface, FilePicker& picker,
                                            std::string_view extension);

}  // namespace fusestep::window
