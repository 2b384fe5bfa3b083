#include "engine/lower/kernel.h"
#include "engine/pipeline/execute.h"
#include "tests/engine/compiling.h"

namespace fusestep {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// A fusion of the inputs `a`, `b` and `c`, with the output `out`.
struct Fusion {
  std::string inputs;
  std::string definition;
  std::string schedule;  ///< Empty leaves it to the schedulers.
  bool has_static_sizes = false;

  [[nodiscard]] std::string text() const {
    return fmt::format(R"(import torch
from nvfuser_direct import FusionDefinition, DataType, MemoryType, ParallelType as P
data = [{}]
with FusionDefinition() as fd:
    a, b, c = ([fd.from_pytorch(each, static_sizes={}) for each in data] + [0, 0])[:3]
    {}
    fd.add_output(out)
    {}
fd.{}execute(data)
)",
                       inputs, has_static_sizes ? "True" : "False", definition, schedule,
                       schedule.empty() ? "" : "manual_");
  }
};

testing::AssertionResult is_right(const Fusion& fusion, const ParameterValues& parameters = {}) {
  Overrides overrides;
  if (!parameters.empty()) overrides.parameters["0"] = parameters;
  const Document document = open_text(fusion.text(), "test.py", {}, DeviceChoice::Virtual, overrides);
  const RunResult result = run(document, {DeviceChoice::Virtual});
  if (result.ok) return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure() << result.verdict;
  for (const KernelFinding& each : result.findings) failure << " " << each.finding.message;
  return failure << "\n" << fusion.text();
}

Compilation compiled(const Fusion& fusion) { return fusestep::compiled(fusion.text()); }

std::vector<Statement> statements_of(const std::vector<Statement>& body, Statement::Kind kind) {
  std::vector<Statement> found;
  for (const Statement& each : body) {
    if (each.kind == kind) found.push_back(each);
    std::ranges::move(statements_of(each.body, kind), std::back_inserter(found));
  }
  return found;
}

std::vector<Statement> statements_of(const Fusion& fusion, Statement::Kind kind) {
  const Compilation compilation = compiled(fusion);
  return compilation.error ? std::vector<Statement>()
                           : statements_of(compilation.segments.at(0).kernel->body, kind);
}

/// Reduces dimension 0 of [rows, columns, lanes], with the first two bound as given.
Fusion column_sums(std::string_view shape, std::string_view rows, std::string_view columns) {
  return {fmt::format("torch.randn({})", shape), "out = fd.ops.sum(a, dims=[0])",
          fmt::format("out.axis(0).parallelize(P.{}); out.axis(1).parallelize(P.{})", rows, columns)};
}

TEST(BlockReductions, AllAccumulatorsOfAThreadShareOneStatement) {
  const Fusion fusion = column_sums("16, 8, 4", "block_y", "block_x");
  const auto reductions = statements_of(fusion, Statement::Kind::BlockReduce);
  ASSERT_THAT(reductions, SizeIs(1));
  EXPECT_EQ(reductions[0].extent, 4);
  EXPECT_EQ(reductions[0].teamwork.chunk, 4);
  EXPECT_EQ(reductions[0].teamwork.lanes, 4);  // A warp holds four rows of eight columns.
  EXPECT_TRUE(is_right(fusion));
}

TEST(BlockReductions, WorkInBlocksThatAreNoWholeWarps) {
  EXPECT_TRUE(is_right(column_sums("75, 3, 5", "block_y", "block_x")));
}

TEST(BlockReductions, TakeSeveralRoundsRatherThanMuchSharedMemory) {
  const Fusion fusion = column_sums("16, 64, 24", "block_y", "block_x");
  const Teamwork plan = statements_of(fusion, Statement::Kind::BlockReduce).at(0).teamwork;
  EXPECT_EQ(plan.chunk, 4);
  EXPECT_EQ(plan.scratch_bytes, 16 * 1024);
  EXPECT_TRUE(is_right(fusion));
}

TEST(GridReductions, PassThroughATreeOfBlocks) {
  Fusion fusion = column_sums("300, 32, 8", "grid_x", "block_x");
  EXPECT_TRUE(is_right(fusion));
  fusion.has_static_sizes = true;
  EXPECT_EQ(statements_of(fusion, Statement::Kind::GridReduce).at(0).teamwork.fan_in, 7);  // 6^3 < 300.
  EXPECT_TRUE(is_right(fusion));
}

TEST(GridReductions, LeaveTheirCountersAtZeroForTheNextLaunch) {
  const Compilation compilation = compiled(column_sums("40, 2, 3", "grid_x", "block_x"));
  const std::unique_ptr<Device> device = open_virtual_gpu();
  const std::vector inputs = {HostTensor::zeros(DataType::Float, {40, 2, 3})};
  PtxCache cache;
  const KernelCode code = compile_kernel(compilation, 0, {}, device->architecture(), cache);
  Executor executor(compilation, inputs, *device);
  const Launch launch = executor.bind(0, code).value();
  ASSERT_THAT(device->launch(launch).findings, IsEmpty());

  const std::vector<KernelParameter>& parameters = compilation.segments[0].launch.parameters;
  const auto counters =
      std::ranges::find(parameters, KernelParameter::Kind::Counters, &KernelParameter::kind);
  std::vector<std::byte> bytes(40 * sizeof(int), std::byte{1});
  device->read(std::get<BufferAddress>(launch.arguments.at(counters - parameters.begin())).buffer, bytes);
  EXPECT_THAT(bytes, testing::Each(std::byte{0}));
}

// The mean is 1,000 deviations from zero, where a sum of squares in Float would have no right digit.
constexpr std::string_view kFarFromZero = "y = fd.ops.add(a, 1000.0); out = fd.ops.welford(y, [1])[1]";
constexpr std::string_view kWelfordLoops =
    "out.split(1, 48); out.outer_split(1, 3); out.axis(0).parallelize(P.grid_y); "
    "out.axis(1).parallelize(P.grid_x); out.axis(3).parallelize(P.block_x); ";

TEST(Welford, KeepsItsStateAcrossThreadsBlocksAndRfactor) {
  for (const std::string_view more : {"", "out.rfactor([2]); "}) {
    EXPECT_TRUE(is_right({"torch.randn(2, 700)", std::string(kFarFromZero),
                          fmt::format("{}fd.sched.transform_like(out); fd.sched.parallelize_like(out); {}"
                                      "fd.sched.inline_most()",
                                      kWelfordLoops, more)}));
  }
}

TEST(Welford, StoresVectorsOfResults) {
  EXPECT_TRUE(is_right({"torch.randn(90, 64, dtype=torch.float64)", "out = fd.ops.welford(a, [0])[1]"}));
}

TEST(Welford, RefusesToCombineCopiesOfPartialResults) {
  const Fusion fusion{"torch.randn(2, 700)", "out = fd.ops.welford(a, [1])[1]",
                      "out.split(1, 48); out.rfactor([1]).cache_after()"};
  EXPECT_THAT(refusal_of(fusion.text()), HasSubstr("holds only the sums"));
}

TEST(SharedTiles, ArePaddedOnlyIfBanksConflict) {
  const auto transposed = [](int read_axis) {
    return Fusion{"torch.randn(32, 32)", "y = fd.ops.abs(a); out = fd.ops.neg(y)",
                  fmt::format("y.set_memory_type(MemoryType.shared); y.axis(1).parallelize(P.block_x); "
                              "out.axis({}).parallelize(P.block_x)",
                              read_axis),
                  true};
  };
  EXPECT_THAT(reasons_for(compiled(transposed(1)), "pad"), IsEmpty());
  EXPECT_THAT(reasons_for(compiled(transposed(0)), "pad"),
              ElementsAre(AllOf(HasSubstr("gap of 1 after every 32"), HasSubstr("64 passes"),
                                HasSubstr("not 1056"))));
  EXPECT_TRUE(is_right(transposed(0)));
}

TEST(SharedTiles, KeepVectorsAlignedWhenWriterAndReaderMergeThemDifferently) {
  const Fusion fusion{"torch.randn(70, 100)", "out = fd.ops.neg(a)",
                      "x = a.cache_after(); tile = x.cache_after(); tile.set_memory_type(MemoryType.shared)\n"
                      "    for t in (x, tile, out):\n"
                      "        t.split(1, 32); t.split(0, 32); t.reorder({1: 2}); t.merge(0, 1)\n"
                      "        t.merge(*((2, 1) if t is out else (1, 2))); t.split(1, 4); t.split(1, 128)\n"
                      "        t.axis(0).parallelize(P.grid_x); t.axis(2).parallelize(P.block_x)\n"
                      "    x.axis(3).parallelize(P.vectorize); tile.axis(3).parallelize(P.vectorize)"};
  EXPECT_THAT(reasons_for(compiled(fusion), "pad"), ElementsAre(HasSubstr("gap of 4 after every 128")));
  EXPECT_TRUE(is_right(fusion));
}

TEST(Float8, ConvertsEveryValueAndEveryTieAsTheHostDoes) {
  // Five bits of mantissa in each binade reach all values, all ties and what lies between.
  EXPECT_TRUE(is_right(
      {"torch.tensor([s * m * 2.0 ** e for s in (1, -1) for m in range(32, 64) for e in range(-24, 13)]"
       " + [0.0, -0.0, float('inf'), float('-inf'), float('nan'), 1e-40, 3e38])",
       "out = fd.ops.cast(a, DataType.Float8_e4m3fn); wide = fd.ops.cast(a, DataType.Float8_e5m2); "
       "[fd.add_output(t) for t in (wide, fd.ops.cast(out, DataType.Float), "
       "fd.ops.cast(wide, DataType.Float))]"}));
}

constexpr const char* kMatmul = "out = fd.ops.matmul(a, b)";

TEST(Matmul, TakesAnySizesAndLayouts) {
  for (const char* inputs : {
           "torch.randn(70, 37), torch.randn(37, 90)",
           "torch.randn(37, 70).t(), torch.randn(180, 37)[::2].t()",
           "torch.randn(2, 1, 9, 20, dtype=torch.float16), torch.randn(3, 20, 24, dtype=torch.float16)",
           "torch.randn(2, 5, 1, dtype=torch.float64).expand(2, 5, 19), torch.randn(2, 19, 70, "
           "dtype=torch.float64)",
       }) {
    EXPECT_TRUE(is_right({inputs, kMatmul}));
  }
}

TEST(Matmul, TakesVectors) {
  for (const char* inputs :
       {"torch.randn(50, 300), torch.randn(300)", "torch.randn(1, 300), torch.randn(3, 300, 50)",
        "torch.randn(9000), torch.randn(9000)"}) {
    EXPECT_TRUE(is_right({inputs, kMatmul}));
  }
}

TEST(Matmul, TakesOneTensorTwice) {
  EXPECT_TRUE(is_right({"torch.randn(33, 33)", "out = fd.ops.matmul(a, fd.ops.permute(a, [1, 0]))"}));
}

TEST(Matmul, SharesItsKernelWithABiasAndAnActivation) {
  const Fusion fusion{
      "torch.randn(3, 20, 50, dtype=torch.bfloat16), torch.randn(72, 50, dtype=torch.bfloat16), "
      "torch.randn(72, dtype=torch.bfloat16)",
      "y = fd.ops.linear(a, b, c); fd.add_output(y); out = fd.ops.tanh(y)"};
  EXPECT_THAT(schedulers_of(compiled(fusion)), ElementsAre("matmul"));
  EXPECT_TRUE(is_right(fusion));
  EXPECT_TRUE(is_right(fusion, {{"rows_per_thread", 8}, {"columns_per_thread", 8}, {"blocks_per_sum", 3}}));
  EXPECT_TRUE(
      is_right(fusion, {{"threads_x", 5}, {"threads_y", 32}, {"rows_per_thread", 1}, {"terms_per_step", 7}}));
}

TEST(Matmul, LeavesArithmeticBeforeItAndReductionsAfterItToOtherKernels) {
  EXPECT_THAT(schedulers_of(compiled({"torch.randn(40, 30), torch.randn(30, 50)",
                                      "out = fd.ops.sum(fd.ops.matmul(fd.ops.exp(a), b), dims=[1])"})),
              ElementsAre("pointwise", "matmul", "reduction"));
}

TEST(Matmul, TestsNoRowOrColumnInItsInnerLoop) {
  const Fusion fusion{"torch.randn(1001, 64), torch.randn(64, 999)", kMatmul, "", true};
  ASSERT_THAT(statements_of(fusion, Statement::Kind::Accumulate), SizeIs(1));
  for (const Statement& test : statements_of(fusion, Statement::Kind::If))
    EXPECT_THAT(statements_of(test.body, Statement::Kind::Accumulate), IsEmpty());
}

TEST(Matmul, KeepsNarrowIndicesHoweverManyProductsThereAre) {
  const Compilation compilation = compiled({"torch.randn(16384, 16384), torch.randn(16384, 16384)", kMatmul});
  EXPECT_EQ(compilation.segments.at(0).kernel->index_type, DataType::Int32);
}

TEST(Matmul, FollowsAManualSchedule) {
  EXPECT_TRUE(
      is_right({"torch.randn(5, 70), torch.randn(70, 6)", kMatmul,
                "out.split(2, 32); out.axis(0).parallelize(P.grid_x); out.axis(3).parallelize(P.block_x); "
                "fd.sched.transform_like(out); fd.sched.parallelize_like(out); out.rfactor([2]); "
                "fd.sched.inline_most()"}));
}

TEST(Scan, RunsAlongAnyDimensionOfAnyLength) {
  EXPECT_TRUE(is_right({"torch.randn(3, 9001)", "out = fd.ops.cumsum(a, 1)"}));
  EXPECT_TRUE(is_right({"torch.randn(37, 5, dtype=torch.float16)", "out = fd.ops.cummax(a, 1)"}));
  EXPECT_TRUE(is_right({"torch.randint(-9, 9, (2, 300, 90))[:, :, ::2]", "out = fd.ops.cumsum(a, 1)"}));
  EXPECT_TRUE(is_right({"torch.randn(1, 30).expand(7, 30)", "out = fd.ops.cumprod(a, 0)"}));
}

TEST(Sort, IsStableAndPutsNaNLast) {
  const std::string keys =
      "torch.tensor([[float('nan') if i % 11 == 3 else float(i * 7 % 5) for i in range(77)]] * 3)";
  EXPECT_TRUE(is_right({keys, "out = fd.ops.argsort(a, 1, False, True)"}));
  EXPECT_TRUE(is_right({keys + ".t()", "out = fd.ops.argsort(a, 0, True, True)"}));
}

TEST(Sort, UsesAWorkspaceForRowsThatSharedMemoryCannotHold) {
  const Fusion fusion{"torch.randint(0, 5000, (2, 8200))", "out = fd.ops.argsort(a, 1, False, True)"};
  EXPECT_THAT(reasons_for(compiled(fusion), "row op"), ElementsAre(HasSubstr("global workspace")));
  EXPECT_TRUE(is_right(fusion));
}

TEST(Scatter, LetsTheLastWriterWinWithFewIndicesAndWithMany) {
  const auto scatter = [](int size, int writes) {
    return Fusion{fmt::format("torch.randn(5, {0}), torch.randint(0, {0}, (3, {1})), torch.randn(4, {1} + 1)",
                              size, writes),
                  "out = fd.ops.scatter(a, b, c, 1)"};
  };
  EXPECT_THAT(reasons_for(compiled(scatter(6, 6)), "row op"),
              ElementsAre(HasSubstr("looking for their indices")));
  EXPECT_TRUE(is_right(scatter(6, 6)));
  EXPECT_THAT(reasons_for(compiled(scatter(9000, 5000)), "row op"),
              ElementsAre(HasSubstr("8192 elements at a time")));
  EXPECT_TRUE(is_right(scatter(9000, 5000)));
}

TEST(Scatter, WritesAScalarAlongAnOuterDimension) {
  EXPECT_TRUE(is_right(
      {"torch.randn(200, 40), torch.randint(0, 200, (150, 1))", "out = fd.ops.scatter(a, b, 2.5, 0)"}));
}

TEST(RowOps, FollowAManualScheduleThatKeepsRowsWhole) {
  const auto scan = [](std::string schedule, std::string more = {}) {
    return Fusion{"torch.randn(6, 50)", "out = fd.ops.cumsum(a, 1)" + std::move(more), std::move(schedule)};
  };
  EXPECT_TRUE(is_right(scan("out.split(1, 12); out.reorder({0: 2}); out.axis(1).parallelize(P.block_y)")));
  EXPECT_THAT(refusal_of(scan("out.axis(1).parallelize(P.grid_x)").text()), HasSubstr("bound to blockIdx.x"));
  EXPECT_THAT(refusal_of(scan("out.merge(0, 1)").text()), HasSubstr("mixes it with other rows"));
  EXPECT_THAT(refusal_of(scan("a.cache_after()").text()), HasSubstr("computed in the same kernel"));
  EXPECT_THAT(refusal_of(scan("out.split(0, 2)", "; out = fd.ops.neg(out)").text()),
              HasSubstr("reads its result"));
}

TEST(LookUps, ShareAKernelWithWhatFollows) {
  const Fusion fusion{"torch.randn(30, 24), torch.randint(0, 30, (7,), dtype=torch.int32)",
                      "out = fd.ops.sum(fd.ops.index_select(a, b, 0), dims=[1])"};
  EXPECT_THAT(schedulers_of(compiled(fusion)), ElementsAre("reduction"));
  EXPECT_TRUE(is_right(fusion));
  EXPECT_TRUE(
      is_right({"torch.randn(9, 40).t(), torch.randint(0, 9, (20, 13))", "out = fd.ops.gather(a, b, 1)"}));
}

}  // namespace
}  // namespace fusestep
