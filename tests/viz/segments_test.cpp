#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "engine/data/files.h"
#include "engine/support/containers.h"
#include "tests/viz/pictures.h"
#include "tests/viz/scripts.h"
#include "viz/export.h"
#include "viz/segment_facts.h"
#include "viz/segment_picture.h"
#include "viz/timeline.h"
#include "viz/what_if.h"

namespace fusestep::viz {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

/// The tensors whose boxes are outlined in this colour.
std::set<std::string> lit_in(const Picture& picture, Colour colour) {
  std::set<std::string> names;
  for (const Figure& shape : picture.shapes) {
    const auto* box = std::get_if<Box>(&shape);
    if (box == nullptr || box->outline.colour != colour) continue;
    const Hotspot* hotspot = picture.hotspot_at(box->area.centre());
    if (hotspot != nullptr && hotspot->area == box->area && hotspot->tensor.valid())
      names.insert(hotspot->tensor.name);
  }
  return names;
}

class SegmentsView : public testing::Test {
 protected:
  [[nodiscard]] TensorId id(const std::string& name) const { return tensor_named(segmentation.graph, name); }
  [[nodiscard]] int segment_of(const std::string& name) const {
    return segment_computing(segmentation, {name});
  }
  [[nodiscard]] Picture paint(const SegmentLook& look) const {
    return paint_segments(scene, compilation, look, palette);
  }

  [[nodiscard]] int groups_at(int step) const {
    std::set<TensorId> leaders;
    for (const Segment& segment : segmentation.segments) {
      for (const TensorId member : segment.members) leaders.insert(scene.history.leader(member, step));
    }
    return length(leaders);
  }

  const Palette& palette = light_palette();
  Compilation compilation = compile(scripts::different_reductions());
  const Segmentation& segmentation = compilation.segmentation.value();
  SegmentScene scene = segment_scene(compilation, default_expansion(compilation));
  int end = last_step(compilation);
};

TEST_F(SegmentsView, FramesEachSegmentAroundItsOps) {
  ASSERT_EQ(scene.frames.size(), 2);
  EXPECT_FALSE(scene.frames[0].area.overlaps(scene.frames[1].area));
  for (const char* name : {"wave", "grown", "planes", "rows", "roots"}) {
    const Rect box = scene.placement.nodes[scene.nodes_of[id(name)].at(0)];
    const Rect frame = scene.frames.at(segment_of(name)).area;
    EXPECT_TRUE(frame.holds(box.min) && frame.holds(box.max)) << name;
  }
}

TEST_F(SegmentsView, EachAcceptedMergeMakesOneGroupOfTwoAndNothingMoves) {
  const auto place_of_rows = [&](int step) {
    const Picture picture = paint({step});
    return std::ranges::find(picture.hotspots, "rows", [](const Hotspot& each) { return each.tensor.name; })
        ->area;
  };
  int groups = 5;
  for (int index = scene.history.first_step(); index <= scene.history.last_step(); ++index) {
    const Step& step = *step_at(compilation, index);
    if (step.grouping && step.grouping->kind == GroupEvent::Kind::Merge && step.outcome == Outcome::Done)
      --groups;
    EXPECT_EQ(groups_at(index), groups) << "step " << index;
    EXPECT_EQ(place_of_rows(index), place_of_rows(end));
  }
  EXPECT_EQ(groups, 2);
  EXPECT_EQ(groups_at(scene.history.first_step()), 5);
}

TEST_F(SegmentsView, ASegmentIsNamedOnlyOnceItIsFinal) {
  const int final = scene.history.final_step(0);
  EXPECT_THAT(words_of(paint({final - 1})), Not(Contains(scene.frames[0].title)));
  EXPECT_THAT(words_of(paint({final})), Contains(scene.frames[0].title));
}

TEST_F(SegmentsView, ARefusalLightsThePairAndPointsAtTheAxesInConflict) {
  const int step = segmentation.cuts.at(0).step;
  const GroupEvent& event = *step_at(compilation, step)->grouping;
  const Picture picture = paint({step});
  EXPECT_THAT(lit_in(picture, palette.step), UnorderedElementsAre(segmentation.graph[event.first].name,
                                                                  segmentation.graph[event.second].name));
  // The sizes of the two reduced axes are lettered in reverse.
  EXPECT_THAT(words_of(picture, palette.backdrop), UnorderedElementsAre("8", "16"));
  EXPECT_THAT(words_of(paint({end}), palette.backdrop), IsEmpty());
  EXPECT_THAT(words_of(paint({.step = end, .part = SegmentPart::cut(0)}), palette.backdrop),
              UnorderedElementsAre("8", "16"));
}

TEST_F(SegmentsView, ACutCanBeHitOnItsLabelAndOnItsArrow) {
  const Picture picture = paint({end});
  EXPECT_THAT(words_of(picture), Contains("cut · 16.0 KiB"));
  int arrows = 0;
  for (int edge = 0; edge < length(scene.edge_cuts); ++edge) {
    if (scene.edge_cuts[edge] != 0 ||
        scene.nodes[scene.diagram.edges[edge].to].kind != SegmentScene::Node::Kind::Chip)
      continue;
    ++arrows;
    EXPECT_EQ(picture.hotspot_at(scene.placement.nodes[scene.diagram.edges[edge].to].centre())->part,
              SegmentPart::cut(0));
    EXPECT_EQ(picture.hotspot_at(scene.placement.edges[edge].front() + Point{0, 2})->part,
              SegmentPart::cut(0));
  }
  EXPECT_EQ(arrows, 1);
}

TEST_F(SegmentsView, ACollapsedSegmentIsOneCardThatStillNamesItsCulprits) {
  scene = segment_scene(compilation, {false, false});
  EXPECT_EQ(scene.nodes.size(), 3);
  EXPECT_THAT(words_of(paint({end})), AllOf(Contains("planes sum"), Not(Contains("wave"))));
  EXPECT_THAT(words_of(paint({.step = end, .part = SegmentPart::cut(0)}), palette.bad),
              Contains(HasSubstr("ax")));
}

TEST(LargeSegmentsView, StartsCollapsedAndPaintsOnlyWhatIsInSight) {
  const Compilation compilation = compile(scripts::many_kernels(45));
  const Expansion expanded = default_expansion(compilation);
  ASSERT_THAT(expanded, AllOf(testing::SizeIs(45), Not(Contains(true))));
  const SegmentScene scene = segment_scene(compilation, expanded);
  const SegmentLook look{.step = last_step(compilation), .sight = scene.frames[20].area};
  EXPECT_THAT(words_of(paint_segments(scene, compilation, look, light_palette())),
              AllOf(Contains(scene.frames[20].title), Not(Contains(scene.frames[22].title))));
}

TEST(LargeSegmentsView, ACutThatReachesFarIsALabelUntilItIsSelected) {
  std::string script = scripts::many_kernels(20);
  script.replace(script.find("add_output(t20)"), 15, "add_output(fd.ops.add(t20, t1))");
  const Compilation compilation = compile(script);
  const SegmentScene scene = segment_scene(compilation, Expansion(21, false));
  const auto far = std::ranges::find(scene.diagram.edges, true, &Diagram::Edge::unrouted);
  ASSERT_NE(far, scene.diagram.edges.end());
  const int cut = scene.nodes[far->to].owner;
  EXPECT_EQ(scene.cut_labels[cut], "from 0 · 256 B");
  const auto curves = [&](SegmentPart part) {
    const Picture picture =
        paint_segments(scene, compilation, {.step = last_step(compilation), .part = part}, light_palette());
    return std::ranges::count_if(picture.shapes,
                                 [](const Figure& shape) { return std::holds_alternative<Curve>(shape); });
  };
  EXPECT_EQ(curves(SegmentPart::cut(cut)), curves({}) + 1);
}

TEST(LargeDiagram, ABranchThatIsReadFarBelowSinksAndLosesItsLongArrow) {
  constexpr int kBranch = kLargeDiagram;
  constexpr int kEnd = kBranch + 1;
  Diagram diagram{.nodes = std::vector<Diagram::Node>(kEnd + 1)};
  for (int node = 1; node < kBranch; ++node) diagram.edges.push_back({node - 1, node});
  diagram.edges.insert(diagram.edges.end(), {{0, kBranch}, {kBranch - 1, kEnd}, {kBranch, kEnd}});
  leave_long_edges_unrouted(diagram);
  std::erase_if(diagram.edges, [](const Diagram::Edge& edge) { return !edge.unrouted; });
  EXPECT_THAT(diagram.edges, ElementsAre(testing::Field(&Diagram::Edge::to, kBranch)));
}

TEST_F(SegmentsView, IsExportedAtAnyStepCollapsedOrNot) {
  const std::filesystem::path path =
      std::filesystem::path(testing::TempDir()) / fmt::format("segments_{}.dot", getpid());
  const auto dot = [&](std::optional<int> step, const std::string& groups) {
    export_graph(compilation, {"segments", "", step, groups}, path);
    const std::string text = read_file(path);
    std::filesystem::remove(path);
    return text;
  };
  EXPECT_THAT(dot({}, "auto"), AllOf(HasSubstr("label=\"segment 1"), HasSubstr("wave = sin(x)")));
  EXPECT_THAT(dot({}, "collapsed"), AllOf(HasSubstr("segment 1"), Not(HasSubstr("wave"))));
  EXPECT_THAT(dot(scene.history.first_step(), "auto"), Not(HasSubstr("subgraph")));
  EXPECT_THAT(dot(scene.history.joins().at(0).step, "auto"), HasSubstr("group of 2 ops"));
  EXPECT_THROW(dot({}, "ajar"), Error);
}

TEST(Verdicts, ThoseThatMatterComeFirstAndGiveTheCulprits) {
  const Objection other_pattern{.text = "there is no transpose", .culprits = {{TensorId{1}}}};
  const Objection too_large{Objection::Kind::BufferTooLarge, "no room", {{TensorId{2}, {1}}}};
  const std::vector<Verdict> verdicts = {{"a", other_pattern}, {"b", too_large}, {"c", other_pattern}};
  EXPECT_THAT(sayings_of(verdicts), ElementsAre(testing::Field(&Saying::schedulers, "b"),
                                                testing::Field(&Saying::schedulers, "a, c")));
  EXPECT_THAT(culprits_of(verdicts), ElementsAre(testing::Field(&Culprit::tensor, TensorId{2})));
  EXPECT_THAT(culprits_of({verdicts[0]}), ElementsAre(testing::Field(&Culprit::tensor, TensorId{1})));
}

TEST_F(SegmentsView, AChangedParameterNamesItsSegmentByATensorAndTheOldValueTakesItBack) {
  const int segment = segment_of("rows");
  const Parameter parameter{"unroll", 4, {1, 16, true}};
  compilation.options.overrides = with_parameter(compilation, segment, parameter, 2);
  EXPECT_EQ(command_line_flags(compilation.options.overrides), "--set rows:unroll=2");
  EXPECT_TRUE(with_parameter(compilation, segment, {"unroll", 2, parameter.range, "", 4}, 4).empty());
  EXPECT_EQ(command_line_flags(with_scheduler(compilation, segment, "reduction")),
            "--scheduler rows=reduction");
  EXPECT_THAT(values_to_offer(parameter), ElementsAre(1, 2, 4, 8, 16));
}

TEST(WhatIf, EachOverrideCanBeTakenBackAloneAndIsQuotedForAShell) {
  const Overrides overrides{.target = target_named("A100"), .cuts = {"xs[0]"}, .no_cuts = {"y"}};
  const std::vector<OverrideRow> rows = override_rows(overrides);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[1].flag, "--cut 'xs[0]'");
  EXPECT_EQ(command_line_flags(rows[1].others), "--target A100 --no-cut y");
  EXPECT_EQ(command_line_flags(rows[0].others), "--cut 'xs[0]' --no-cut y");
}

}  // namespace
}  // namespace fusestep::viz
