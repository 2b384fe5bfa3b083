#include "tests/app/window/real_window.h"
#include "tests/app/window/screen.h"
#include "tests/engine/nvrtc/fresh_cache.h"

namespace fusestep {
namespace {

using testing::HasSubstr;
using window::count_on_screen;
using window::kHelpers;

TEST_F(Program, AScreenshotHasTheSizeAskedForAndTheSelectionLit) {
  const Image plain = screenshot("replay.py --size 1366x768");
  EXPECT_EQ(plain.width, 1366);
  EXPECT_EQ(plain.height, 768);
  EXPECT_GT(plain.count_in_view(colours.text), 50);
  EXPECT_LT(plain.count_in_view(colours.selection), 100);
  EXPECT_GT(screenshot("replay.py --size 1366x768 --select tv1").count_in_view(colours.selection), 500);
}

TEST_F(Program, AnOpenWindowGoesToTheSelectionOnceCompiledAndOutlivesAWrongStep) {
  const Exit exit = on_display(fmt::format(R"({}
    "$fusestep" replay.py --select tv1 --size 1366x768 & window=$!
    titled replay.py; cp Xvfb_screen0 selected; kill $window; wait $window
    "$fusestep" replay.py --step 9999 --size 1366x768 & window=$!
    titled replay.py; cp Xvfb_screen0 plain; kill $window && echo "still open")",
                                           kHelpers));
  const viz::Rect view = {{370, 101}, {900, 610}};
  EXPECT_GT(count_on_screen(folder / "selected", view, colours.selection), 300);
  EXPECT_LT(count_on_screen(folder / "plain", view, colours.selection), 100);
  EXPECT_THAT(exit.output, HasSubstr("still open"));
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

TEST_F(Program, WithoutNvrtcItStillOpensAndShowsWhyNothingRan) {
  const ScopedVariable nvrtc("FUSESTEP_NVRTC", "/no/nvrtc");
  const Image image = screenshot("replay.py --view tensors");
  EXPECT_GT(image.count_notice(colours.bad), 20000);
  EXPECT_LT(image.count_notice(colours.good), 100);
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

TEST_F(Program, RealClicksOpenASampleFromTheStartPageAndRealKeysStepItsReplay) {
  settle();
  type("Start/search", "passes");
  const std::string find = rehearse({"Start/search"});
  const std::string pick = rehearse({"Start/replay_02_two_passes"});
  click("Start/replay_02_two_passes");
  const std::string rewind = rehearse({"Domains/previous replay"});
  click("Domains/previous replay");
  const int steps = viz::last_part(session().compilation().trace, session().step) - session().step;
  const viz::Rect view = {{area("Window/bar 0").max.x, area("Domains/previous replay").max.y + 40},
                          area("Window/bar 3").max};

  const Exit exit = on_display(fmt::format(R"({0}
    "$fusestep" --size 1366x768 & window=$!
    titled '^fusestep$'
    xdotool {1}; rest; xdotool type passes; rest; xdotool {2}
    titled replay_02_two_passes.py
    xdotool {3} mousemove 2 2; rest; cp Xvfb_screen0 before
    xdotool key --repeat {4} Right; rest; cp Xvfb_screen0 after
    xdotool key --repeat {4} Left; rest; cp Xvfb_screen0 back
    kill $window)",
                                           kHelpers, find, pick, rewind, steps));
  EXPECT_THAT(exit.output, testing::Not(HasSubstr("never rests")));
  const int repeated = count_on_screen(folder / "before", view, colours.good);
  EXPECT_GT(count_on_screen(folder / "after", view, colours.good), repeated + 30);
  EXPECT_EQ(count_on_screen(folder / "back", view, colours.good), repeated);
}

TEST_F(Program, AWindowAtRestNoticesAChangedFileAndKeepsItsSettingsWhenItQuits) {
  const Exit exit = on_display(fmt::format(R"({}
    "$fusestep" replay.py --size 1366x768 & window=$!
    titled replay.py
    cp Xvfb_screen0 before
    sed -i s/sin/cos/ replay.py
    for try in $(seq 100); do cmp -s Xvfb_screen0 before || {{ echo redrawn; break; }}; sleep 0.2; done
    xdotool mousemove 2 2; rest; xdotool key ctrl+minus; rest; xdotool key ctrl+q
    timeout 30 tail -s 0.1 --pid $window -f /dev/null || kill $window
    wait $window)",
                                           kHelpers));
  EXPECT_EQ(exit.code, 0) << exit.output;
  EXPECT_THAT(exit.output, testing::AllOf(HasSubstr("redrawn"), testing::Not(HasSubstr("never rests"))));
  const window::Settings kept = window::SettingsFile(folder / "config/fusestep").load();
  EXPECT_FLOAT_EQ(kept.zoom, 0.9F);
  EXPECT_THAT(kept.recent, testing::ElementsAre(testing::EndsWith("/replay.py")));
}

TEST_F(Program, AScreenshotFollowsItsFlagsAndNotTheSettings) {
  window::SettingsFile(folder / "config/fusestep").save({.light = true});
  const std::string settings = read_file(folder / "config/fusestep/settings");
  EXPECT_GT(screenshot("replay.py --view loops").count_in_view(colours.surface, 6), 100000);
  EXPECT_GT(screenshot("replay.py --view loops --theme light").count_in_view(viz::light_palette().surface, 6),
            100000);
  EXPECT_EQ(read_file(folder / "config/fusestep/settings"), settings);
}

TEST_F(Program, WithNoDisplayItPointsToTheCommandsThatNeedNone) {
  const Exit exit = without_display("replay.py");
  EXPECT_EQ(exit.code, 4);
  EXPECT_THAT(exit.output, testing::AllOf(HasSubstr("no display"), HasSubstr("fusestep run FILE")));
  EXPECT_EQ(without_display("graph replay.py --kind domains -o domains.png").code, 0);
  EXPECT_GT(Image(folder / "domains.png").width, 1000);
}

TEST_F(Program, WithTooOldAnOpenGlItSaysWhatToInstall) {
  const Exit exit = on_display("MESA_GL_VERSION_OVERRIDE=2.1 \"$fusestep\" replay.py --screenshot x.png");
  EXPECT_EQ(exit.code, 4);
  EXPECT_THAT(exit.output, testing::AllOf(HasSubstr("OpenGL 3"), HasSubstr("install Mesa")));
}

TEST_F(Program, BadOptionsAreRefusedBeforeAnyWindowOpens) {
  for (const char* options : {"--view flame", "--size 800", "--size 800x", "--size 9x9", "--size 800x600x2",
                              "--step 9999 --screenshot x.png", "--select tv9 --screenshot x.png",
                              "--screenshot x.jpg", "--theme pink", "--scale 0", "--scale nan"}) {
    EXPECT_EQ(without_display(std::string("replay.py ") + options).code, 2) << options;
  }
  EXPECT_EQ(without_display("missing.py").code, 2);
}

}  // namespace
}  // namespace fusestep
