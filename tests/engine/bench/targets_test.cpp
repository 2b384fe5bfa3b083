#include <fmt/format.h>

#include "engine/lower/kernel.h"
#include "engine/pipeline/bench/bench.h"
#include "engine/pipeline/bench/profile_run.h"
#include "tests/benchmarks/models.h"

// The count-based targets. Tensors are small, and so is the GPU that they are planned for: each of its
// multiprocessors has about as much to do as those of an H100 at production sizes.
namespace fusestep {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Document for_small_gpu(const std::string& text, const ParameterValues& parameters = {}) {
  Overrides overrides;
  overrides.target = Target{.name = "small", .multiprocessors = 2, .l2_bytes = 768 << 10};
  if (!parameters.empty()) overrides.parameters["0"] = parameters;
  return open_text(text, "model.py", {}, DeviceChoice::Virtual, overrides);
}

KernelFigures first_figures(const Document& document, CountedBlocks blocks = CountedBlocks::BySize) {
  return bench(document, {.device = DeviceChoice::Virtual, .blocks = blocks}).kernels.at(0).figures.value();
}

std::vector<std::string> missed(const KernelFigures& figures) {
  std::vector<std::string> kinds;
  for (const Miss& miss : figures.misses) kinds.push_back(miss.kind);
  return kinds;
}

struct ModelSize {
  const char* name;
  int rows;
  int columns;
};

constexpr std::array kModelSizes = {ModelSize{"wide", 128, 4096}, ModelSize{"narrow", 2048, 256}};

class ModelTargets : public testing::TestWithParam<std::tuple<const char*, ModelSize>> {};

TEST_P(ModelTargets, AreMet) {
  const auto& [model, size] = GetParam();
  const BenchResult result =
      bench(for_small_gpu(model_script(model, size.rows, size.columns)), {.device = DeviceChoice::Virtual});
  ASSERT_THAT(result.kernels, testing::Not(IsEmpty()));
  EXPECT_EQ(result.kernels[0].figures.value().row_alignment, kSectorBytes);
  for (const KernelBench& kernel : result.kernels) {
    const KernelFigures& figures = kernel.figures.value();
    EXPECT_TRUE(figures.assembled && !figures.is_scaled_up());
    EXPECT_GE(figures.sector_ratio(), 0.99);
    EXPECT_THAT(missed(figures), IsEmpty()) << figures_text(figures);
    EXPECT_EQ(figures.loop_divisions, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Models, ModelTargets,
                         testing::Combine(testing::ValuesIn(kModelNames), testing::ValuesIn(kModelSizes)),
                         [](const auto& test) {
                           return fmt::format("{}_{}", std::get<0>(test.param), std::get<1>(test.param).name);
                         });

class ModelsWithOddRows : public testing::TestWithParam<const char*> {};

TEST_P(ModelsWithOddRows, MeetTheTargetsThatNeedNoAlignment) {
  const BenchResult result =
      bench(for_small_gpu(model_script(GetParam(), 128, 1027)), {.device = DeviceChoice::Virtual});
  ASSERT_THAT(result.kernels, testing::Not(IsEmpty()));
  EXPECT_LT(result.kernels[0].figures.value().row_alignment, kSectorBytes);
  for (const KernelBench& kernel : result.kernels)
    EXPECT_THAT(missed(kernel.figures.value()), IsEmpty()) << figures_text(kernel.figures.value());
}

INSTANTIATE_TEST_SUITE_P(Models, ModelsWithOddRows, testing::ValuesIn(kModelNames),
                         [](const auto& test) { return test.param; });

TEST(Figures, ListTheRereadsOfABroadcastOperandApart) {
  const KernelFigures figures = first_figures(for_small_gpu(model_script("bias_gelu", 64, 1024)));
  EXPECT_EQ(figures.needed_sectors, (2 * 64 + 1) * 1024 * 2 / 32);
  EXPECT_EQ(figures.sectors, figures.needed_sectors);
  ASSERT_EQ(figures.broadcasts.size(), 1);
  EXPECT_EQ(figures.broadcasts[0].name, "T1");
  EXPECT_GT(figures.broadcasts[0].reread_sectors, 0);
}

TEST(Figures, ASampleIsLabelledAndScaledUp) {
  const KernelFigures figures =
      first_figures(for_small_gpu(model_script("swiglu", 65536, 4096)), CountedBlocks::Sample);
  EXPECT_TRUE(figures.is_scaled_up());
  EXPECT_EQ(figures.sectors, std::int64_t{3} * 65536 * 4096 * 2 / 32);
  EXPECT_THAT(figures_text(figures), testing::HasSubstr("scaled up"));
}

TEST(Figures, NarrowAccessesAreAMissOnlyWhereRowsAllowMore) {
  EXPECT_THAT(missed(first_figures(for_small_gpu(model_script("bias_gelu", 64, 256), {{"vector_width", 2}}))),
              ElementsAre("width"));
  const KernelFigures odd = first_figures(for_small_gpu(model_script("swiglu", 64, 257)));
  EXPECT_EQ(odd.row_alignment, 2);
  EXPECT_THAT(missed(odd), IsEmpty());
}

TEST(Figures, DivisionsInALoopAreCounted) {
  const Document document =
      for_small_gpu(model_script("bias_gelu", 64, 264), {{"unroll", 4}, {"break_point", 0}});
  EXPECT_GT(first_figures(document).loop_divisions, 0);
}

TEST(Figures, EachOtherTargetCanBeMissed) {
  Document document = for_small_gpu(model_script("bias_gelu", 64, 1024));
  const KernelProfile sound = profile_whole(document, {}).kernels.at(0);
  const auto missed_after = [&](const auto& spoil) {
    KernelProfile profile = sound;
    spoil(profile);
    return missed(figures_of(document.compilation, profile));
  };
  EXPECT_THAT(missed_after([](KernelProfile&) {}), IsEmpty());
  EXPECT_THAT(missed_after([](KernelProfile& profile) {
                for (AccessCounts& access : profile.buffers) access.counts.transactions += 300;
              }),
              ElementsAre("sectors"));
  EXPECT_THAT(missed_after([](KernelProfile& profile) {
                profile.counters.add({.memory = Memory::Shared, .counts = {.transactions = 2, .fewest = 1}});
              }),
              ElementsAre("bank-conflicts"));
  EXPECT_THAT(missed_after([](KernelProfile& profile) { profile.assembled->spill_store_bytes = 4; }),
              ElementsAre("spills"));
  EXPECT_THAT(
      missed_after([](KernelProfile& profile) { profile.counts.blocks = profile.counts.blocks_in_grid = 1; }),
      ElementsAre("grid"));

  Kernel wide = *document.compilation.segments[0].kernel;
  wide.index_type = DataType::Int;
  document.compilation.segments[0].kernel = std::make_shared<const Kernel>(wide);
  EXPECT_THAT(missed_after([](KernelProfile&) {}), ElementsAre("index"));
}

}  // namespace
}  // namespace fusestep
