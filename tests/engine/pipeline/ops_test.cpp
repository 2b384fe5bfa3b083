// What a script's indices, seeds and in-place outputs become, as far as the reference.

#include <gmock/gmock.h>

#include "engine/data/npy.h"
#include "engine/frontend/script_writer.h"
#include "engine/pipeline/run.h"
#include "tests/engine/data/scratch_folder.h"
#include "tests/engine/pipeline/scripts.h"

namespace fusestep {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

RunResult evaluated(const std::string& text, const InputSource& inputs = {}) {
  return run(open_text(text, "case.py", inputs), {.device = DeviceChoice::Reference});
}

/// A fusion of `x`, which is 5 x 3, and of 64 integers `ids`.
std::string fusion(std::string_view statements,
                   std::string_view ids = "torch.testing.make_tensor(64, dtype=torch.long)") {
  return script(fmt::format(R"(
    x = fd.define_tensor(shape=[-1, -1], contiguity=True)
    ids = fd.define_tensor(shape=[-1], contiguity=True, dtype=DataType.Int)
    {})",
                            statements),
                fmt::format("torch.randn(5, 3), {}", ids));
}

std::string rows_at(std::string_view index) {
  return fmt::format("fd.add_output(x.index_select({}, 0))", index);
}

TEST(Indices, AreDrawnInRangeThroughMovesAndCasts) {
  const RunResult result = evaluated(fusion(rows_at("ids.cast(DataType.Int32).slice([2], [9])")));
  EXPECT_THAT(result.notes, ElementsAre(HasSubstr("input 1 (ids) is drawn from [0, 5)")));
  EXPECT_THAT(result.inputs[1].values(), Contains(Number{std::int64_t{4}}));
}

TEST(Indices, KeepTheScriptsRangeWhereTheFusionGuardsThem) {
  EXPECT_THAT(evaluated(fusion(rows_at("ids.clamp(0, 4)"))).notes, IsEmpty());
  EXPECT_THAT(evaluated(fusion(rows_at("ids"), "torch.randint(1, 3, (64,))")).notes, IsEmpty());
  EXPECT_THAT(evaluated(fusion(rows_at("fd.ops.where(ids >= 0, ids, 0)"))).notes,
              ElementsAre(HasSubstr("[-9, 5)")));
}

TEST(Indices, ThatAreComputedGetARangeThatWorks) {
  EXPECT_THAT(evaluated(fusion(rows_at("ids * 2 + 1"))).notes, ElementsAre(HasSubstr("[0, 2)")));
  EXPECT_THAT(evaluated(fusion(rows_at("ids - 1000"))).notes, ElementsAre(HasSubstr("[1000, 1005)")));
  EXPECT_THAT([] { evaluated(fusion(rows_at("ids.abs() + 7"))); },
              ThrowsMessage<Error>(HasSubstr("comes from input 1 (ids)")));
}

TEST(Indices, OutOfRangeInAFileAreThatFilesFault) {
  const ScratchFolder folder;
  HostTensor ids = HostTensor::zeros(DataType::Int, {64});
  ids.store(0, std::int64_t{5});  // The slice leaves this one out.
  ids.store(7, std::int64_t{5});
  write_npy(folder / "in1.npy", ids);
  EXPECT_THAT(
      [&] { evaluated(fusion(rows_at("ids.slice([2], [9])")), {folder.path()}); },
      ThrowsMessage<Error>(AllOf(HasSubstr("element [7] of input 1 (ids, from " + folder / "in1.npy) is 5"),
                                 HasSubstr("[0, 5)"))));
}

TEST(Warnings, NameTheOutputsThatAreMostlyNotFinite) {
  const std::string text = fusion("fd.add_output(x); bad = (-x.abs()).log(); fd.add_output(bad)");
  EXPECT_THAT(evaluated(text).warnings, ElementsAre(HasSubstr("bad is mostly NaN or infinite (15 of 15")));
}

TEST(Verdict, HoldsEachKernelToTheValuesThatItRead) {
  // The cancellation leaves bounds on `y` that are far wider than the second kernel's error.
  const Document document = open_text(
      replaced(two_segments(), "fd.ops.mul(x, 3.25)", "(x.tanh() + 1e4).sqrt() ** 2 - 1e4"), "case.py");
  const std::string wrong = replaced(document.compilation.segments.at(1).cuda.text, "7.75", "7.7501");
  const RunResult result = run(document, {DeviceChoice::Virtual, {{1, {"edited.cu", wrong}}}});
  EXPECT_TRUE(result.outputs[0].comparison.passed());
  EXPECT_FALSE(result.ok);
  EXPECT_EQ(result.verdict, "FAIL: segment 1 computes y wrongly from what it reads.");
  EXPECT_TRUE(run(document, {DeviceChoice::Virtual}).ok);
}

TEST(RandomOps, FollowTheRunsSeedUnlessTheyHaveTheirOwn) {
  const std::string text = fusion(
      "for y in [x.rand_like(), x.rand_like(), x.rand_like(rng_seed=7, rng_offset=0)]: fd.add_output(y)");
  const auto output = [&](int position, std::uint64_t seed) {
    return evaluated(text, {.seed = seed}).outputs[position].values.values();
  };
  EXPECT_EQ(output(0, 1), output(0, 1));
  EXPECT_NE(output(0, 1), output(1, 1));
  EXPECT_NE(output(0, 1), output(0, 2));
  EXPECT_EQ(output(2, 1), output(2, 2));
}

TEST(Ops, ThatAreMisusedSayWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"fd.add_output(x.matmul(x))", "inner sizes of a matrix product must agree, but they are 5 and 3"},
      {"fd.add_output(x.gather(ids, 0))", "index of the tensor's rank"},
      {"fd.add_output(x.index_select(x, 0))", "must hold integers, not Float"},
      {"fd.add_output(x.select(3, 1))", "the index 3, but the last one is 2"},
      {"fd.add_output(ids.var([0]))", "must hold floats, not Int"},
      {"fd.add_output(x.rand_like(rng_seed=1))", "must be given together"},
      {"fd.add_output(fd.ops.uniform(2, 1, [3]))", "minval must not be above maxval"},
      {"fd.add_output(x.sdpfa_fwd(x, x, 1.5)[0])", "dropout_p must be between 0 and 1"},
      {"fd.add_output(x.permute([1, 0]), x)", "has shape [3, 5], so it cannot be written over x"},
      {"fd.add_output(x.cast(DataType.Half), x)",
       "dtype Half cannot be written over an input of dtype Float"},
      {"fd.add_output(x, -x)", "only be written over an input"},
      {"fd.add_output(-x, x); fd.add_output(x + 1, x)", "already written over"}};
  for (const auto& each : cases)
    EXPECT_THAT([&] { evaluated(fusion(each.first)); }, ThrowsMessage<Error>(HasSubstr(each.second)));
}

TEST(MadeUpInputs, AgreeWithTheSizesThatMatmulsAndLookupsFix) {
  const RunResult result = evaluated(R"(
def fusion(fd):
    ids = fd.define_tensor(shape=[-1], dtype=DataType.Int)
    table = fd.define_tensor(shape=[3, 40])
    weight = fd.define_tensor(shape=[-1, 7])
    fd.add_output(fd.ops.embedding_fwd(ids, table) @ weight))");
  EXPECT_THAT(result.inputs[2].sizes, ElementsAre(40, 7));
  EXPECT_THAT(result.notes, ElementsAre(HasSubstr("[0, 3)")));
}

TEST(UnsignedInputs, ServeOnlyAsTheStateOfDropout) {
  const auto text = [](std::string_view result) {
    return script(fmt::format(R"(
    x = fd.define_tensor(shape=[5, 3], contiguity=True)
    state = fd.define_tensor(shape=[2], contiguity=True, dtype=DataType.UInt64)
    fd.add_output({}))",
                              result),
                  "torch.randn(5, 3), torch.testing.make_tensor((2,), dtype=torch.uint64)");
  };
  EXPECT_TRUE(evaluated(text("x.sdpfa_bwd(x, x, x, x, x.sum([1]), 0.5, True, state, state)[0]")).ok);
  EXPECT_THAT([&] { evaluated(text("state + 1")); }, ThrowsMessage<Error>(HasSubstr("the dtype UInt64")));
}

TEST(WrittenScripts, NameTheElementsOfShapeTensors) {
  const Document document =
      open_text(replaced(computed_shape(), "reshape(x, sizes)", "tile(x, sizes)"), "case.py");
  const RunResult again = evaluated(write_script(*document.compilation.script, {}));
  EXPECT_THAT(again.outputs[0].values.sizes, ElementsAre(3, 75));
}

}  // namespace
}  // namespace fusestep
