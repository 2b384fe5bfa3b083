#include <fmt/format.h>
#include <gmock/gmock.h>
#include <png.h>
#include <sys/wait.h>

#include <cstdio>
#include <filesystem>

#include "engine/data/files.h"
#include "tests/app/window/driver.h"
#include "tests/viz/scripts.h"
#include "viz/palette.h"

// The real program, on a virtual X display.

namespace fusestep {
namespace {

using testing::HasSubstr;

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
    for (int y = height * 11 / 100; y < height * 80 / 100; ++y) {
      for (int x = width * 31 / 100; x < width * 66 / 100; ++x) {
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
    std::filesystem::remove_all(folder);
    WindowTest::TearDown();
  }

  /// Runs shell commands in the test's folder, with `$fusestep` set.
  Exit run_commands(const std::string& commands, const std::string& prefix) {
    write_file(folder / "commands.sh", commands);
    const std::string line = fmt::format("cd '{}' && fusestep='{}' {} sh commands.sh 2>&1", folder.string(),
                                         FUSESTEP_PROGRAM, prefix);
    FILE* pipe = popen(line.c_str(), "r");  // NOLINT(bugprone-command-processor)
    Exit result;
    for (int byte = 0; (byte = fgetc(pipe)) != EOF;) result.output += static_cast<char>(byte);
    result.code = WEXITSTATUS(pclose(pipe));
    return result;
  }

  /// Tests run side by side, so each looks for a free display from a number of its own.
  Exit on_display(const std::string& commands) {
    return run_commands(commands,
                        fmt::format("xvfb-run -n {} -a -s '-screen 0 1600x900x24'", 200 + getpid() % 20000));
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
        xdotool mousemove 30 20 sleep 0.2 click 1 sleep 0.2 key ctrl+z sleep 0.2 {}
        {} && break
      done
      kill $window)",
                                  arguments, clicks, condition));
  }

  const viz::Palette& colours = viz::dark_palette();
  std::filesystem::path folder =
      std::filesystem::path(testing::TempDir()) / ("fusestep_window_" + std::to_string(getpid()));
};

TEST_F(Program, AScreenshotHasTheSizeAskedForAndTheSelectionLit) {
  const Image plain = screenshot("replay.py --size 1366x768");
  EXPECT_EQ(plain.width, 1366);
  EXPECT_EQ(plain.height, 768);
  EXPECT_GT(plain.count_in_view(colours.text), 50);
  EXPECT_LT(plain.count_in_view(colours.selection), 100);
  EXPECT_GT(screenshot("replay.py --size 1366x768 --select tv1").count_in_view(colours.selection), 500);
}

TEST_F(Program, TheDomainsViewShowsTheComputeAtLineOnlyOnceItIsSet) {
  EXPECT_GT(screenshot("replay.py --view domains --select tv1").count_in_view(colours.compute_at), 50);
  EXPECT_EQ(screenshot("replay.py --view domains --select tv1 --step 0").count_in_view(colours.compute_at),
            0);
}

TEST_F(Program, TheTensorsViewWaitsForTheRunAndShowsItsVerdict) {
  const Image image = screenshot("replay.py --view tensors");
  EXPECT_GT(image.count_notice(colours.good), 20000);
  EXPECT_LT(image.count_notice(colours.bad), 100);
}

TEST_F(Program, ABrokenScriptStillOpensAndShowsItsError) {
  write_file(folder / "broken.py", "with FusionDefinition() as fd:\n    x = (\n");
  EXPECT_GT(screenshot("broken.py").count_notice(colours.bad), 20000);
}

TEST_F(Program, RealKeysAndClicksEditAScheduleAndExportIt) {
  open(scripts::split_but_no_merge(), window::Panel::Domains);
  const std::string clicks =
      rehearse({"Script/line 6", "Schedule/loop 2", "Schedule/Split", "Schedule/Export", "Schedule/Save"});
  const Exit exit =
      click_until("replay.py --view domains", clicks, "grep -qsF 'tv2.split(2, 4)' replay_scheduled.py");
  ASSERT_TRUE(std::filesystem::exists(folder / "replay_scheduled.py")) << exit.output;
  EXPECT_THAT(read_file(folder / "replay_scheduled.py"), HasSubstr("tv2.split(2, 4)"));
}

TEST_F(Program, RealClicksForceACutAndExportTheSegmentBehindIt) {
  write_file(folder / "chain.py", scripts::chain());
  open(scripts::chain(), window::Panel::Segments);
  const std::string clicks =
      rehearse({"Segments/tv1", "What if/Cut after", "Segments/segment 1", "Why/Export", "Why/Save"});
  const Exit exit = click_until("chain.py --view segments", clicks, "test -e chain_segment1.py");
  ASSERT_TRUE(std::filesystem::exists(folder / "chain_segment1.py")) << exit.output;
  EXPECT_THAT(read_file(folder / "chain_segment1.py"),
              testing::AllOf(HasSubstr("mul("), testing::Not(HasSubstr("sin("))));
}

TEST_F(Program, WithNoDisplayItPointsToTheCommandsThatNeedNone) {
  const Exit exit = without_display("replay.py");
  EXPECT_EQ(exit.code, 4);
  EXPECT_THAT(exit.output, testing::AllOf(HasSubstr("no display"), HasSubstr("run, ir, segments")));
  EXPECT_EQ(without_display("graph replay.py --kind domains -o domains.png").code, 0);
  EXPECT_GT(Image(folder / "domains.png").width, 1000);
}

TEST_F(Program, BadOptionsAreRefusedBeforeAnyWindowOpens) {
  for (const char* options : {"--view flame", "--size 800", "--size 800x", "--size 9x9", "--size 800x600x2",
                              "--step 9999", "--select tv9", "--screenshot x.jpg"}) {
    EXPECT_EQ(without_display(std::string("replay.py ") + options).code, 2) << options;
  }
  EXPECT_EQ(without_display("replay.py --view debugger").code, 3);
}

}  // namespace
}  // namespace fusestep
