#include "engine/transform/axis_classes.h"
#include "engine/transform/caches.h"
#include "engine/transform/inlining.h"
#include "engine/transform/loop_sharing.h"
#include "engine/transform/primitives.h"
#include "engine/transform/propagate.h"
#include "engine/transform/replay.h"
#include "tests/engine/transform/fusion.h"

namespace fusestep {
namespace {

using enum ParallelType;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using Primitives = Fusion;
using Replays = Fusion;
using Inlining = Fusion;
using Propagation = Fusion;
using Classes = Fusion;
using Refusals = Fusion;

TEST_F(Primitives, ASplitRoundsUpAndAnOuterSplitFixesTheOuterExtent) {
  const TensorId out = neg(input({10, 10, -1}));
  finish({out});
  split(to, out, -1, 8);
  split(to, out, 1, 4, {}, TransformKind::OuterSplit);
  split(to, out, 0, 4);
  EXPECT_EQ(loops(out), "i3 i4 i4 i3 iceilDiv(T0.size[2], 8) i8");
  EXPECT_EQ(history(graph(), out).size(), 3);
}

TEST_F(Primitives, AMergeTakesTheLowerPlaceAndTheKindOfItsRealAxis) {
  const TensorId out = sum(input({2, 1, 3, 5}), 3);
  finish({out});
  merge(to, out, 3, 1);
  EXPECT_EQ(loops(out), "i2 r5 i3");
  merge(to, out, 2, 0);
  EXPECT_EQ(loops(out), "i6 r5");
  EXPECT_EQ(transform_text(graph(), graph()[loop(out, 0)].definition), "merge(i6, i4)");
}

TEST_F(Primitives, AReorderFillsTheGapsInOrder) {
  const TensorId out = neg(input({2, 3, 5, 7}));
  finish({out});
  reorder(to, out, {{-1, 0}, {0, 2}});
  EXPECT_EQ(loops(out), "i7 i3 i2 i5");
}

TEST_F(Primitives, RfactorLeavesTheOtherReductionAxesToTheOldTensor) {
  const TensorId out = sum(input({7, 33}), 1);
  finish({out});
  split(to, out, 1, 8);
  const TensorId partial = rfactor(to, out, {1});
  EXPECT_EQ(loops(partial), "i7 r5 i8");
  EXPECT_EQ(loops(out), "i7 r8");
  EXPECT_THAT(producers(graph()[out]), ElementsAre(partial));
}

TEST_F(Primitives, RfactorMakesNoPartialResultsForThePiecesOfABroadcast) {
  const TensorId out = sum(input({1, 2, 5}), 1);
  finish({out});
  split(to, out, 1, 1);
  split(to, out, 0, 4);
  merge(to, out, 1, 2);
  ASSERT_EQ(loops(out), "b1 r8 r1 i5");
  EXPECT_EQ(loops(rfactor(to, out, {2})), "b1 i2 r1 i5 b4");
  EXPECT_EQ(loops(out), "b1 r2 i5 b4");
}

TEST_F(Primitives, EveryEarlierStateCanBeHadAgain) {
  const TensorId source = input({6, 10});
  const TensorId out = sum(source, 1);
  finish({out});
  std::map<int, std::string> states;
  const auto remember = [&] { states[schedule.version()] = to_string(graph()); };
  remember();
  const TensorId cache = cache_after(to, source);
  remember();
  split(to, out, 1, 4);
  remember();
  const TensorId partial = rfactor(to, out, {2});
  remember();
  cache_fork(to, out);
  remember();
  set_memory_type(to, cache, MemoryType::Shared);
  compute_at(to, cache, partial, 2);
  remember();
  ASSERT_EQ(states.size(), 6);
  for (const auto& [version, text] : states) EXPECT_EQ(to_string(schedule.graph_at(version)), text);
}

TEST_F(Replays, RepeatOnlyTheTransformsThatTheFirstLoopsDependOn) {
  const TensorId producer = sum(input({12, 9, 5, 7}), 1);
  const TensorId consumer = neg(producer);
  finish({consumer});
  split(to, consumer, 0, 4);
  merge(to, consumer, 2, 3);
  EXPECT_EQ(replay(to, producer_as_consumer(graph(), producer, consumer, 1)), 1);
  EXPECT_EQ(loops(producer), "i3 i4 r9 i5 i7");
  EXPECT_THAT(replay_steps(),
              ElementsAre("replay on producer", "mark", "influence", "map", "apply", "skip", "order"));
}

TEST_F(Replays, DoNotSpreadInfluenceForwards) {
  const TensorId producer = neg(input({12, 5}));
  const TensorId consumer = neg(producer);
  finish({consumer});
  split(to, consumer, 0, 4);
  merge(to, consumer, 1, 2);  // Its input comes from a marked axis, but no marked axis comes from it.
  replay(to, producer_as_consumer(graph(), producer, consumer, 1));
  EXPECT_EQ(loops(producer), "i3 i4 i5");
}

TEST_F(Replays, ReuseAnEqualTransformAndDropOneInTheWayWithAllThatFollowsIt) {
  const TensorId producer = neg(input({12, 30}));
  const TensorId consumer = neg(producer);
  finish({consumer});
  split(to, producer, 1, 3);
  split(to, producer, 1, 2);
  split(to, producer, 0, 4);
  const AxisId kept = loop(producer, 0);
  split(to, consumer, 0, 4);
  split(to, consumer, 2, 5);
  replay(to, producer_as_consumer(graph(), producer, consumer));
  EXPECT_EQ(loops(producer), "i3 i4 i6 i5");
  EXPECT_EQ(loop(producer, 0), kept);
  EXPECT_THAT(replay_steps(), ElementsAre("replay on producer", "mark", "influence", "influence", "map",
                                          "reuse", "drop", "drop", "apply", "order"));
}

TEST_F(Replays, GiveAMissingAxisAPlaceholder) {
  const TensorId producer = neg(input({7}));
  const TensorId consumer = broadcast(producer, {true, false});
  finish({consumer});
  EXPECT_EQ(replay(to, producer_as_consumer(graph(), producer, consumer, 2)), 2);
  EXPECT_EQ(loops(producer), "b1 i7");
  EXPECT_EQ(graph()[producer].logical.size(), 1);
}

TEST_F(Replays, OnAConsumerLeaveOutTheProducersReduction) {
  const TensorId producer = sum(input({9, 20}), 0);
  const TensorId consumer = neg(producer);
  finish({consumer});
  split(to, producer, 1, 4);
  split(to, producer, 0, 2);
  EXPECT_EQ(replay(to, consumer_as_producer(graph(), consumer, producer, 3)), 1);
  EXPECT_EQ(loops(consumer), "i5 i4");
}

TEST_F(Replays, OnAReductionStopAtAMergeOfKeptWithSummed) {
  const TensorId producer = neg(input({2, 3, 5}));
  const TensorId consumer = sum(producer, 2);
  finish({consumer});
  merge(to, producer, 1, 2);
  EXPECT_EQ(replay(to, consumer_as_producer(graph(), consumer, producer)), 1);
  EXPECT_EQ(loops(consumer), "i2 i3 r5");
}

TEST_F(Replays, AsAnUnconnectedTensorPutReductionsLast) {
  const TensorId model = neg(input({6, 10}));
  const TensorId target = sum(input({9, 6, 10}), 0);
  finish({model, target});
  merge(to, model, 0, 1);
  split(to, model, 0, 8);
  const Bindings bindings;
  GuardedSizes sizes(bindings);
  replay_as(to, target, model, sizes);
  EXPECT_EQ(loops(target), "i8 i8 r9");
}

TEST_F(Inlining, ComputeAtMovesEveryTensorBetweenAndReplaysOtherReaders) {
  const TensorId first = neg(input({10, 6}));
  const TensorId middle = neg(first);
  const TensorId last = neg(middle);
  const TensorId other = neg(first);
  finish({last, other});
  split(to, last, 0, 4);
  compute_at(to, first, last, -2);
  EXPECT_EQ(loops(first), "i3 i4 | i6");
  EXPECT_EQ(loops(middle), "i3 i4 | i6");
  EXPECT_EQ(loops(other), "i3 i4 i6");
  parallelize(to, other, 0, BIDx);
  EXPECT_EQ(loops(last), "i3:blockIdx.x i4 i6");
}

TEST_F(Inlining, PromotesAPlaceholderToTheExtentOfTheSharedLoop) {
  const TensorId scale = neg(input({6}));
  const TensorId column = broadcast(scale, {false, true});
  const TensorId out = add(column, input({6, 10}));
  finish({out});
  merge(to, out, 0, 1);
  split(to, out, 0, 4);
  compute_at(to, scale, out, 1);
  EXPECT_EQ(loops(scale), "i2 | i4");
  EXPECT_EQ(LoopSharing(graph(), Dataflow(graph())).extent(loop(scale, 0)), 15);
}

TEST_F(Inlining, StopsAtAReductionAPersistentAxisAndATrailingBroadcast) {
  const TensorId row = neg(input({10, 7}));
  const TensorId total = sum(row, 1);
  const TensorId spread = broadcast(total, {false, true});
  const TensorId shifted = add(row, spread);
  finish({neg(shifted)});
  inline_most(to);
  EXPECT_EQ(loops(row), "i10 | i7");
  EXPECT_EQ(loops(total), "i10 | r7");
  EXPECT_EQ(loops(spread), "i10 | b1");
  EXPECT_EQ(loops(shifted), "i10 i7 |");
}

TEST_F(Inlining, StopsWhereTheLoopsDifferAndAtTheGivenPosition) {
  const TensorId first = neg(input({4, 6, 8}));
  const TensorId second = neg(first);
  const TensorId out = neg(second);
  finish({out});
  split(to, first, 1, 2);
  inline_at(to, out, 2, false);
  EXPECT_EQ(loops(first), "i4 | i3 i2 i8");
  EXPECT_EQ(loops(second), "i4 i6 | i8");
}

TEST_F(Inlining, StopsWhereATensorWouldInheritAnIndexThatItAlreadyUses) {
  const TensorId producer = neg(input({4, 6, 8}));
  const TensorId out = neg(producer);
  finish({out});
  parallelize(to, producer, 1, TIDx);
  parallelize(to, out, 2, TIDx);
  inline_most(to);
  EXPECT_EQ(loops(producer), "i4 | i6:threadIdx.x i8");
  EXPECT_EQ(loops(out), "i4 i6 i8:threadIdx.x");
}

TEST_F(Inlining, DoesNotPromoteABroadcastThatRfactorMergedIntoADimension) {
  const TensorId column = neg(input({6, 1}));
  const TensorId total = sum(column, 0);
  const TensorId wide = add(column, input({6, 5}));
  finish({total, wide});
  merge(to, wide, 0, 1);
  split(to, wide, 0, 4);
  transform_like(to, wide);
  rfactor(to, total, {1});
  inline_most(to);
  EXPECT_EQ(loops(column), "i2 i4");
}

TEST_F(Propagation, TakesThePathThatKeepsTheMostAxes) {
  const TensorId row = neg(input({10, 12}));
  const TensorId total = sum(row, 1);
  const TensorId out = add(row, broadcast(total, {false, true}));
  finish({out});
  split(to, total, 1, 4);
  parallelize(to, total, 2, TIDx);
  transform_like(to, total);
  parallelize_like(to, total);
  EXPECT_EQ(loops(out), "i10 i3 i4:threadIdx.x");
}

TEST_F(Propagation, LeavesUnselectedTensorsAlone) {
  const TensorId first = neg(input({12}));
  const TensorId second = neg(first);
  const TensorId out = neg(second);
  finish({out});
  split(to, out, 0, 4);
  transform_like(to, out, {first});
  EXPECT_EQ(loops(first), "i3 i4");
  EXPECT_EQ(loops(second), "i12");
}

TEST_F(Classes, ABroadcastJoinsWhatResolvesItOnlyInTheBroadcastClasses) {
  const TensorId column = neg(input({5, 1}));
  const TensorId wide = add(column, input({5, 7}));
  const TensorId narrow = add(column, input({5, 3}));
  finish({wide, narrow});
  const AxisClasses exact = exact_classes(graph());
  const AxisClasses resolved = broadcast_classes(graph());
  EXPECT_EQ(exact[loop(wide, 0)], exact[loop(narrow, 0)]);
  EXPECT_NE(exact[loop(wide, 1)], exact[loop(column, 1)]);
  EXPECT_EQ(resolved[loop(wide, 1)], resolved[loop(narrow, 1)]);
}

TEST_F(Classes, FollowEqualTransformsAndLoopsOnlyAsFarAsTheyAreShared) {
  const TensorId producer = neg(input({12}));
  const TensorId consumer = neg(producer);
  const TensorId out = neg(consumer);
  finish({out});
  split(to, out, 0, 3);
  split(to, consumer, 0, 4);
  compute_at(to, producer, consumer, 1);
  const AxisClasses exact = exact_classes(graph());
  const AxisClasses shared = loop_classes(graph());
  EXPECT_EQ(exact[loop(producer, 1)], exact[loop(consumer, 1)]);
  EXPECT_NE(exact[loop(consumer, 1)], exact[loop(out, 0)]);  // Both have extent 4.
  EXPECT_EQ(shared[loop(producer, 0)], shared[loop(consumer, 0)]);
  EXPECT_NE(shared[loop(producer, 1)], shared[loop(consumer, 1)]);
}

TEST_F(Refusals, NameTheRangeOfAnAxisAndOfAPosition) {
  const TensorId producer = neg(input({4, 6}));
  const TensorId out = neg(producer);
  finish({out});
  EXPECT_THAT(refusal([&] { split(to, out, 2, 4); }),
              AllOf(HasSubstr("axis 2 is out of range for T2"), HasSubstr("-2 to 1")));
  EXPECT_THAT(refusal([&] { compute_at(to, producer, out, 3); }),
              AllOf(HasSubstr("position 3 is out of range for T2"), HasSubstr("0 to 2")));
  EXPECT_THAT(refusal([&] { compute_at(to, producer, out, -4); }), HasSubstr("position -4 is out of range"));
  EXPECT_THAT(refusal([&] { compute_at(to, out, producer, 1); }), HasSubstr("does not depend on it"));
  EXPECT_THAT(refusal([&] { reorder(to, out, {{0, 1}, {1, 1}}); }), HasSubstr("place 1 is named twice"));
}

TEST_F(Refusals, KeepAReductionFromBeingUsedBeforeItIsComplete) {
  const TensorId row = neg(input({10, 7}));
  const TensorId out = add(row, broadcast(sum(row, 1), {false, true}));
  finish({out});
  EXPECT_THAT(refusal([&] { compute_at(to, row, out, 2); }),
              AllOf(HasSubstr("T1 cannot be computed inside loop 1 of T4"), HasSubstr("reduction T2"),
                    HasSubstr("before it is complete"), HasSubstr("at most 1")));
  EXPECT_THAT(refusal([&] { inline_at(to, out, 2, false); }),
              AllOf(HasSubstr("cannot inline T1"), HasSubstr("best_effort")));
}

TEST_F(Refusals, KeepReductionAxesApartFromOthers) {
  const TensorId out = sum(input({7, 33}), 1);
  finish({out});
  EXPECT_THAT(refusal([&] { merge(to, out, 0, 1); }),
              HasSubstr("iteration axis i2{7} of T1 with reduction axis r3{33}"));
  EXPECT_THAT(refusal([&] { rfactor(to, out, {0}); }), HasSubstr("i2{7} is no reduction axis"));
  EXPECT_THAT(refusal([&] { rfactor(to, out, {1}); }), HasSubstr("keep at least one"));
}

TEST_F(Refusals, NameTheRootsThatDoNotMatch) {
  const TensorId model = neg(input({6, 10}));
  const TensorId shorter = neg(input({6}));
  const TensorId other = neg(input({6, 9}));
  finish({model, shorter, other});
  const Bindings bindings;
  GuardedSizes sizes(bindings);
  EXPECT_THAT(refusal([&] { replay_as(to, shorter, model, sizes); }),
              HasSubstr("T1 has rank 2 and T3 has rank 1"));
  EXPECT_THAT(refusal([&] { replay_as(to, other, model, sizes); }),
              AllOf(HasSubstr("roots do not match"), HasSubstr("dimension 1 has extent 10")));
}

TEST_F(Refusals, KeepATensorThatIsAlsoReadTransposedOutOfTheLoop) {
  const TensorId square = neg(input({5, 5}));
  const TensorId out = add(square, transpose(square));
  finish({out});
  EXPECT_THAT(refusal([&] { compute_at(to, square, out, 1); }),
              AllOf(HasSubstr("T1 cannot be computed"), HasSubstr("do not match")));
}

TEST_F(Refusals, LeaveAnAxisThatDoesNotStartAtZeroWhole) {
  const TensorId producer = neg(input({8, 6}));
  const TensorId out = neg(producer);
  finish({out});
  Graph shifted = graph();
  shifted.axes[loop(producer, 0)].start = 1;
  schedule = Schedule(shifted);
  const auto names_the_start = AllOf(HasSubstr("i2{1 : 8} of T1"), HasSubstr("starts at 1"));
  EXPECT_THAT(refusal([&] { split(to, producer, 0, 2); }), names_the_start);
  EXPECT_THAT(refusal([&] { merge(to, producer, 1, 0); }), names_the_start);
  split(to, out, 0, 2);
  EXPECT_THAT(refusal([&] { compute_at(to, producer, out, 1); }), names_the_start);
}

TEST_F(Refusals, KeepSharedAndBoundLoopsAsTheyAre) {
  const TensorId producer = neg(input({8, 6}));
  const TensorId consumer = neg(producer);
  const TensorId out = neg(consumer);
  finish({out});
  compute_at(to, producer, consumer, 1);
  parallelize(to, producer, 1, TIDx);
  split(to, out, 0, 2);
  EXPECT_THAT(refusal([&] { split(to, consumer, 0, 2); }), HasSubstr("inside compute-at position 1"));
  EXPECT_THAT(refusal([&] { parallelize(to, consumer, 0, Vectorize); }),
              HasSubstr("computed inside that loop"));
  EXPECT_THAT(refusal([&] { split(to, producer, 1, 2); }), HasSubstr("already bound to threadIdx.x"));
  EXPECT_THAT(refusal([&] { compute_at(to, consumer, out, 1); }),
              HasSubstr("cannot replay T3 on T2: that changes axis 0"));
}

}  // namespace
}  // namespace fusestep
