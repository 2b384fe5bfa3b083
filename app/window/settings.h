#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "app/window/workspace.h"

namespace fusestep::window {

constexpr float kSmallestZoom = 0.5F;
constexpr float kLargestZoom = 3;

/// What the window remembers from one start to the next.
struct Settings {
  bool light = false;
  float zoom = 1;                   ///< On top of the display's own scale.
  Arrangement layout;               ///< Either list is empty until the user changes it.
  std::vector<std::string> recent;  ///< Absolute paths, the latest first.

  /// Puts a file at the head of `recent`.
  void remember(const std::filesystem::path& file);

  friend bool operator==(const Settings&, const Settings&) = default;
};

/// A line with the format's version, and then one `key value` line for each setting.
std::string to_text(const Settings& settings);

/// Throws unsupported for a later version of the format, and bad input for anything else that is wrong.
Settings parse_settings(std::string_view text);

/// `fusestep` in the user's configuration folder. Empty if the environment names none.
std::filesystem::path settings_folder();

/// The settings on disk. No failure is thrown: it becomes a note for the user. A damaged file is moved aside,
/// and one that cannot be read or is of a later version is never written over.
class SettingsFile {
 public:
  /// With no folder, nothing is read or written.
  explicit SettingsFile(const std::filesystem::path& folder = {});

  Settings load();

  /// Writes what has changed since the last `load` or `save`, and keeps what other windows have changed.
  void save(const Settings& settings);

  /// What went wrong since the last call, if anything.
  std::string take_note();

 private:
  Settings read();
  void set_aside(const std::string& cause);
  void give_up(const std::string& cause);

  std::filesystem::path path_;
  Settings known_;
  std::string note_;
};

}  // namespace fusestep::window
