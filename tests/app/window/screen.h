#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "engine/data/files.h"
#include "viz/geometry.h"
#include "viz/palette.h"

// Waiting for the real window, and reading what it shows.

namespace fusestep::window {

/// Shell functions. `rest` returns once the window has drawn all that was due and sleeps.
inline constexpr std::string_view kHelpers = R"sh(
  ticks() { cut -d' ' -f14,15 /proc/$window/stat; }
  rest() {
    for try in $(seq 200); do
      before=$(ticks); sleep 0.3
      [ "$before" = "$(ticks)" ] && ! grep -qs ') [RD]' /proc/$window/task/*/stat && return
    done
    echo "the window never rests"
  }
  titled() { timeout 60 xdotool search --sync --onlyvisible --name "$1" windowmove 0 0; rest; }
)sh";

/// The pixels of this colour in an area of a screen that Xvfb saved, in the XWD format.
inline int count_on_screen(const std::filesystem::path& file, const viz::Rect& area, viz::Colour colour) {
  const std::string bytes = read_file(file);
  const auto byte = [&](size_t at) { return static_cast<std::uint8_t>(bytes.at(at)); };
  const auto field = [&](size_t index) { return size_t{byte(4 * index + 2)} * 256 + byte(4 * index + 3); };
  const size_t first_pixel = field(0) + 12 * field(19);  // After the header and the colour map.
  int count = 0;
  for (auto y = size_t(area.min.y); y < size_t(area.max.y); ++y) {
    for (auto x = size_t(area.min.x); x < size_t(area.max.x); ++x) {
      const size_t at = first_pixel + y * field(12) + 4 * x;
      count += std::abs(byte(at + 2) - colour.red) + std::abs(byte(at + 1) - colour.green) +
                   std::abs(byte(at) - colour.blue) <
               40;
    }
  }
  return count;
}

}  // namespace fusestep::window
