#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace fusestep::window {

/// Nothing unless a regular file is there and can be read.
std::optional<std::string> text_of_file(const std::string& path);

/// A file that other programs may change, delete or be in the middle of writing.
class WatchedFile {
 public:
  WatchedFile() = default;
  explicit WatchedFile(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_missing() const { return read_ && !read_->exists; }

  /// The text, once, when two looks in a row have found the file the same. An empty file is taken for one
  /// that is about to be written.
  std::optional<std::string> look();

  /// Replaces the file in one step, and keeps its permissions and any link to it. Throws bad input.
  void write(std::string_view text);

 private:
  struct Stamp {
    bool exists = false;
    std::filesystem::file_time_type time;
    std::uintmax_t size = 0;

    friend bool operator==(const Stamp&, const Stamp&) = default;
  };

  [[nodiscard]] Stamp stamp() const;

  std::string path_;
  std::optional<Stamp> seen_;
  std::optional<Stamp> read_;
};

}  // namespace fusestep::window
