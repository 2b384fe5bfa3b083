#pragma once

#include <fmt/format.h>
#include <png.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "engine/data/files.h"
#include "tests/app/window/driver.h"
#include "tests/viz/scripts.h"

// The real program, on a virtual X display.

namespace fusestep {

struct Exit {
  int code = 0;
  std::string output;
};

struct Image {
  explicit Image(const std::filesystem::path& path) {
    png_image png{.version = PNG_IMAGE_VERSION};
    if (png_image_begin_read_from_file(&png, path.c_str()) == 0) throw std::runtime_error(png.message);
    png.format = PNG_FORMAT_RGBA;
    width = static_cast<int>(png.width);
    height = static_cast<int>(png.height);
    pixels.resize(static_cast<size_t>(width) * height);
    png_image_finish_read(&png, nullptr, pixels.data(), 0, nullptr);
  }

  /// The pixels of about this colour in the middle pane, which holds the view.
  [[nodiscard]] int count_in_view(viz::Colour colour, int distance = 60) const {
    int count = 0;
    for (int y = 101; y < height * 80 / 100; ++y) {  // From under the tabs.
      for (int x = width * 27 / 100; x < width * 66 / 100; ++x) {
        const viz::Colour pixel = pixels[y * width + x];
        count += std::abs(pixel.red - colour.red) + std::abs(pixel.green - colour.green) +
                     std::abs(pixel.blue - colour.blue) <
                 distance;
      }
    }
    return count;
  }

  /// The pixels that are the background of a notice in this colour.
  [[nodiscard]] int count_notice(viz::Colour colour) const {
    return count_in_view(mix(viz::dark_palette().surface, colour, 0.12F), 6);
  }

  int width = 0;
  int height = 0;
  std::vector<viz::Colour> pixels;
};

class Program : public window::WindowTest {
 protected:
  void SetUp() override {
    WindowTest::SetUp();
    std::filesystem::create_directories(folder);
    write_file(folder / "replay.py", scripts::split_but_no_merge());
  }

  void TearDown() override {
    // xvfb-run does not wait for Xvfb, which may still be removing its own file from the folder.
    std::error_code raced;
    std::filesystem::remove_all(folder, raced);
    if (raced) std::filesystem::remove_all(folder);

    WindowTest::TearDown();
  }

  /// Runs shell commands in the test's folder, with `$fusestep` set and settings of their own.
  Exit run_commands(const std::string& commands, const std::string& prefix) {
    write_file(folder / "commands.sh", commands);
    const std::string line =
        fmt::format("cd '{0}' && XDG_CONFIG_HOME='{0}/config' fusestep='{1}' {2} sh commands.sh 2>&1",
                    folder.string(), FUSESTEP_PROGRAM, prefix);
    FILE* pipe = popen(line.c_str(), "r");  // NOLINT(bugprone-command-processor)
    Exit result;
    for (int byte = 0; (byte = fgetc(pipe)) != EOF;) result.output += static_cast<char>(byte);
    result.code = WEXITSTATUS(pclose(pipe));
    return result;
  }

  /// Tests run side by side, so each looks for a free display from a number of its own.
  /// The screen's pixels are in the file `Xvfb_screen0` while the commands run.
  Exit on_display(const std::string& commands) {
    return run_commands(commands, fmt::format("xvfb-run -n {} -a -s '-screen 0 1600x900x24 -fbdir .'",
                                              200 + getpid() % 20000));
  }

  Exit without_display(const std::string& arguments) {
    return run_commands("\"$fusestep\" " + arguments, "env -u DISPLAY -u WAYLAND_DISPLAY");
  }

  Image screenshot(const std::string& arguments) {
    const Exit exit = on_display("\"$fusestep\" " + arguments + " --screenshot shot.png");
    EXPECT_EQ(exit.code, 0) << exit.output;
    return Image(folder / "shot.png");
  }

  /// Finds out without a display where the controls are, and returns the words for xdotool that click them.
  /// The last is not clicked here.
  std::string rehearse(const std::vector<std::string>& landmarks) {
    std::string clicks;
    for (const std::string& landmark : landmarks) {
      const viz::Point at = area(landmark).centre();
      clicks += fmt::format(" mousemove {:.0f} {:.0f} sleep 0.2 click 1 sleep 0.3", at.x, at.y);
      if (landmark != landmarks.back()) click(landmark);
    }
    return clicks;
  }

  /// A try may come before the window is ready, so each starts by closing any menu and undoing the last.
  Exit click_until(const std::string& arguments, const std::string& clicks, const std::string& condition) {
    return on_display(fmt::format(R"(
      "$fusestep" {} --size 1366x768 & window=$!
      timeout 60 xdotool search --sync --onlyvisible --name fusestep windowmove 0 0
      for try in $(seq 20); do
        xdotool mousemove 2 2 sleep 0.2 click 1 sleep 0.2 key ctrl+z sleep 0.2 {}
        {} && break
      done
      kill $window)",
                                  arguments, clicks, condition));
  }

  const viz::Palette& colours = viz::dark_palette();
  std::filesystem::path folder =
      std::filesystem::path(testing::TempDir()) / ("fusestep_window_" + std::to_string(getpid()));
};

}  // namespace fusestep
