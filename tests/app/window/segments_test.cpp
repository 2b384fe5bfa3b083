#include <filesystem>

#include "app/window/widgets/code_view.h"
#include "engine/data/files.h"
#include "engine/support/containers.h"
#include "tests/app/window/driver.h"
#include "tests/viz/scripts.h"

namespace fusestep::window {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using viz::SegmentPart;

class SegmentsTest : public WindowTest {
 protected:
  const Segmentation& segmentation() { return session().compilation().segmentation.value(); }
  std::string flags() { return viz::command_line_flags(session().compilation().options.overrides); }

  std::string segment_of(const std::string& tensor) {
    return std::to_string(viz::segment_computing(segmentation(), {tensor}));
  }

  const RunResult& run_shown() {
    press(ImGuiKey_F5);
    if (!session().runner.last().value)
      throw std::runtime_error(session().runner.last().error.value().what());
    return *session().runner.last().value;
  }
};

TEST_F(SegmentsTest, OneClickTellsWhyThereAreTwoKernelsAndTheCutLeadsToItsRefusal) {
  open(scripts::different_reductions());
  click("Window/why");
  const Cut& cut = segmentation().cuts.at(0);
  EXPECT_TRUE(shows("Why/2 kernels"));
  EXPECT_TRUE(shows("Why/" + cut.reason));

  click("Segments/cut 0");
  EXPECT_TRUE(shows("Why/Different reductions"));
  EXPECT_TRUE(shows("Why/16.0 KiB through memory"));
  click("Why/stored grown");
  EXPECT_EQ(session().selection.tensor.name, "grown");
  EXPECT_EQ(session().selection.part, SegmentPart::cut(0));

  click("Why/refusal");
  EXPECT_EQ(session().step, cut.step);
  EXPECT_TRUE(shows("Why/Merge refused"));
  EXPECT_TRUE(shows("Why/culprit grown"));
}

TEST_F(SegmentsTest, PlaysTheMergesBothWaysWhileThePictureStandsStill) {
  open(scripts::different_reductions(), Panel::Segments);
  const Rect place = area("Segments/rows");
  const viz::GroupHistory history(session().compilation());
  click("Segments/play");
  EXPECT_EQ(session().step, history.last_step());
  click("Segments/rewind");
  EXPECT_EQ(session().step, history.first_step());
  EXPECT_TRUE(shows("Why/Not one kernel"));
  EXPECT_FALSE(shows("Segments/segment 0"));
  click("Segments/Next refusal");
  EXPECT_TRUE(shows("Why/Merge refused"));
  EXPECT_EQ(area("Segments/rows"), place);
}

TEST_F(SegmentsTest, ASegmentFoldsInPlaceAndAnEarlierLayoutIsNotMadeAgain) {
  open(scripts::different_reductions(), Panel::Segments);
  const std::string fold = "Segments/fold " + segment_of("rows");
  const Point corner = area(fold).min;
  click(fold);
  EXPECT_FALSE(shows("Segments/rows"));
  EXPECT_TRUE(shows("Segments/planes"));
  EXPECT_NEAR(area(fold).min.y, corner.y, 1);

  const int jobs = session().jobs.started;
  click("Segments/Expand all");
  EXPECT_TRUE(shows("Segments/rows"));
  EXPECT_EQ(session().jobs.started, jobs);
  click("Segments/Collapse all");
  EXPECT_FALSE(shows("Segments/planes"));
}

TEST_F(SegmentsTest, ALargeFusionTurnsToTheCardOfTheSelectedTensor) {
  open(scripts::many_kernels(45), Panel::Segments);
  EXPECT_TRUE(shows("Segments/segment 0"));
  EXPECT_FALSE(shows("Segments/segment 30"));
  select(session(), {"s31"});
  settle();
  EXPECT_TRUE(shows("Segments/segment 30"));
  EXPECT_TRUE(shows("Why/Segment 30"));
}

TEST_F(SegmentsTest, ASegmentLeadsToItsReplaysAndItsCuda) {
  open(scripts::different_reductions(), Panel::Segments);
  click("Segments/segment 0");
  EXPECT_TRUE(shows("Why/declined by view"));
  click("Why/CUDA");
  EXPECT_EQ(shell->cuda.code().buffer.text(), session().compilation().segments[0].cuda.text);
  click("Why/Replays");
  EXPECT_TRUE(is_showing(shell->workspace, Panel::Domains));
  EXPECT_EQ(session().current_step()->segment, 0);
  EXPECT_EQ(session().current_step()->replay.value().kind, ReplayEvent::Kind::Begin);
}

TEST_F(SegmentsTest, AForcedCutShowsItsCostRunsAndCanBeUndone) {
  open(scripts::chain(), Panel::Segments);
  click("Segments/tv1");
  click("What if/Cut after");
  EXPECT_TRUE(shows("What if/Kernels 1 → 2"));
  EXPECT_TRUE(shows("What if/Traffic 2.7 KiB → 5.5 KiB"));
  EXPECT_TRUE(shows("Segments/cut 0"));
  click("What if/Copy flags");
  EXPECT_STREQ(ImGui::GetClipboardText(), "--cut tv1");
  EXPECT_TRUE(run_shown().ok);

  press(ImGuiKey_Z, ImGuiMod_Ctrl);
  EXPECT_TRUE(shows("What if/Kernels 1"));
  click("What if/Redo");
  click("Segments/cut 0");
  click("Why/Forbid this cut");
  EXPECT_EQ(flags(), "");
}

TEST_F(SegmentsTest, AnOverrideThatCannotBeMetSaysWhyAndLosesNothing) {
  open(scripts::different_reductions(), Panel::Segments);
  click("What if/target");
  click("What if/A100");
  const SharedDocument before = session().document;
  click("Segments/cut 0");
  click("Why/Forbid this cut");
  EXPECT_TRUE(shows("What if/That cannot be met, so nothing changed"));
  EXPECT_EQ(session().document, before);
  EXPECT_EQ(flags(), "--target A100");
  click("What if/Dismiss");
  EXPECT_FALSE(shows("What if/That cannot be met, so nothing changed"));
}

TEST_F(SegmentsTest, AnotherSchedulerThatAcceptsTheSegmentTakesItOver) {
  open(scripts::different_reductions(), Panel::Segments);
  click("Why/segment " + segment_of("planes"));
  click("Why/scheduler");
  click("Why/outer_persistent");
  EXPECT_EQ(flags(), "--scheduler planes=outer_persistent");
  EXPECT_THAT(session().compilation().segments.at(std::stoi(segment_of("planes"))).cuda.text,
              HasSubstr("outer_persistent"));
  EXPECT_TRUE(run_shown().ok);
}

TEST_F(SegmentsTest, AChangedParameterReachesTheLaunchAndOutlastsOtherInputs) {
  open(scripts::chain(), Panel::Segments);
  click("Segments/segment 0");
  click("Why/threads_x");
  type("Why/value", "96");
  EXPECT_EQ(flags(), "--set tv2:threads_x=96");
  EXPECT_EQ(session().compilation().segments[0].launch.block[0], 96);
  EXPECT_TRUE(shows("Why/Segment 0"));

  click("Window/Inputs");
  type("Inputs/tv0 sizes", "3, 3, 3");
  EXPECT_THAT(session().compilation().bindings.arguments[0].sizes, ElementsAre(3, 3, 3));
  EXPECT_EQ(session().compilation().segments[0].launch.block[0], 96);
  click("What if/remove 0");
  EXPECT_EQ(flags(), "");
}

TEST_F(SegmentsTest, AnExportedSegmentRunsAloneOnTheValuesThatItWasGiven) {
  const std::filesystem::path folder =
      std::filesystem::path(testing::TempDir()) / fmt::format("fusestep_segment_{}", getpid());
  std::filesystem::create_directories(folder);
  open(scripts::two_kernels(), Panel::Segments);
  click("Segments/segment 1");
  click("Why/Export");
  type("Why/path", (folder / "part.py").string());
  click("Why/Save");
  click("Why/Save the actual values too");

  const Document part = open_file((folder / "part.py").string(), {(folder / "part_inputs").string()});
  EXPECT_THAT(part.text, testing::Not(HasSubstr("exp(")));
  const RunResult alone = run(part);
  EXPECT_TRUE(alone.ok);
  EXPECT_EQ(as_double(alone.outputs.at(0).values.at(3)),
            as_double(run(*session().document).outputs.at(0).values.at(3)));
  std::filesystem::remove_all(folder);
}

TEST_F(SegmentsTest, EveryPanelCopesWithViewsAndWithOpsThatStandAlone) {
  open(R"(import torch
from nvfuser_direct import FusionDefinition, DataType
with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[8, 16], contiguity=[True, True], dtype=DataType.Float)
    w = fd.define_tensor(shape=[16, 16], contiguity=[True, True], dtype=DataType.Float)
    turned = fd.ops.permute(w, dims=[1, 0])
    product = fd.ops.matmul(x, w)
    running = fd.ops.cumsum(product, 1)
    order = fd.ops.argsort(running, 1)
    placed = fd.ops.scatter(running, order, product, 1)
    variance, mean = fd.ops.var_mean(placed, dims=[1], correction=0)
    small = fd.ops.cast(mean, DataType.Float8_e4m3fn)
    noise = fd.ops.uniform(0.0, 1.0, shape=[8, 16], dtype=DataType.Float)
    fd.add_output(turned)
    fd.add_output(variance)
    fd.add_output(small)
    fd.add_output(fd.ops.add(x, noise), x)
fd.execute([torch.randn(8, 16, device='cuda'), torch.randn(16, 16, device='cuda')])
)",
       Panel::Segments);
  ASSERT_FALSE(session().compilation().error) << session().compilation().error->what();
  click("Why/segment " + segment_of("turned"));
  EXPECT_TRUE(shows("Why/no kernel"));

  using enum Panel;
  for (const Panel view : {Segments, Domains, Dataflow, Inputs}) {
    shell->workspace = workspace_for(view, false);
    for (int segment = 0; segment < length(segmentation().segments); ++segment) {
      select_part(session(), SegmentPart::segment(segment));
      settle();
      EXPECT_FALSE(shell->segments.scene.latest().error || shell->dataflow.scene.latest().error ||
                   shell->domains.scene.latest().error || shell->loops.nest.latest().error ||
                   shell->elements.coverage.latest().error || shell->layout.tensors.latest().error)
          << title_of(view) << ", segment " << segment;
    }
  }
}

TEST_F(SegmentsTest, APassThatProvesLittleComesWithItsWarning) {
  std::string script = scripts::chain();
  script.replace(script.find("fd.ops.mul(tv1, 1.5)"), 20, "fd.ops.div(tv1, 0.0)");
  open(script);
  EXPECT_TRUE(run_shown().ok);
  EXPECT_TRUE(shows("Tensors/Warning"));
}

}  // namespace
}  // namespace fusestep::window
