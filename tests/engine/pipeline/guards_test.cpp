// Hunts for missing guards. Each fusion is given a walk through sizes, strides and offsets that changes one
// number at a time, so that a cached kernel often meets inputs just beyond what it was compiled for.
// FUSESTEP_GUARD_WALKS sets how many walks each fusion gets.

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <random>

#include "engine/pipeline/kernel_cache.h"
#include "engine/pipeline/run.h"
#include "tests/engine/pipeline/scripts.h"

namespace fusestep {
namespace {

constexpr int kSteps = 24;

/// In `inputs`, {m} and {n} are sizes, {other} is mostly {n}, and {gap} and {offset} are small.
struct Fusion {
  const char* name;
  const char* definition;
  const char* inputs;
};

constexpr const char* kDense = "torch.randn({m}, {n})";
constexpr const char* kStrided =
    "torch.randn({m} * ({n} + {gap}) + {offset}).as_strided(({m}, {n}), ({n} + {gap}, 1), {offset})";

const Fusion kFusions[] = {
    {"pointwise", R"(
    x, bias = tensor([True, True]), tensor([True])
    fd.add_output(fd.ops.add(x, fd.ops.broadcast(bias, [True, False]))))",
     "torch.randn({m}, {n}), torch.randn({other})"},
    {"inner_reduction", R"(
    fd.add_output(fd.ops.sum(tensor([False, True]), [1])))",
     kStrided},
    {"outer_reduction", R"(
    fd.add_output(fd.ops.sum(tensor([True, True]), [0])))",
     kDense},
    {"full_reduction", R"(
    fd.add_output(fd.ops.sum(tensor([True, True]), [0, 1])))",
     kDense},
    {"persistent", R"(
    x = tensor([True, True])
    fd.add_output(fd.ops.sub(x, fd.ops.sum(x, [1], keepdim=True))))",
     kDense},
    {"strided", R"(
    fd.add_output(fd.ops.neg(tensor([False, True]))))",
     kStrided},
    {"inner_stride", R"(
    fd.add_output(fd.ops.neg(tensor([False, False]))))",
     "torch.randn({n} * {gap} + {m} * 4 + {offset}).as_strided(({m}, {n}), (4, {gap}), {offset})"},
    {"expanded", R"(
    x, y = tensor([None, True]), tensor([True, True])
    fd.add_output(fd.ops.mul(x, y))
    fd.add_output(fd.ops.sum(x, [0])))",
     "torch.randn({n} + {offset})[{offset}:].expand({m}, {n}), torch.randn({m}, {other})"},
    {"expanded_by_scalar", R"(
    x, rows = tensor([True]), integer()
    fd.add_output(fd.ops.neg(fd.ops.broadcast_in_dim(x, [rows, fd.ops.size(x, 0)], [1]))))",
     "torch.randn({n}), {m}"},
    {"reshaped", R"(
    x, columns = tensor([True, True]), integer()
    fd.add_output(fd.ops.neg(fd.ops.reshape(x, [-1, columns]))))",
     "torch.randn({m}, {n}), {gap}"},
    {"sliced_and_padded", R"(
    x, start, width = tensor([True]), integer(), integer()
    fd.add_output(fd.ops.pad(fd.ops.slice(x, [start], [40]), [width, 1])))",
     "torch.randn({n}), {offset}, {gap} - 2"},
    {"regrouped", R"(
    x, rows, columns = tensor([False, True]), integer(), integer()
    fd.add_output(fd.ops.sum(fd.ops.reshape(x, [rows, columns]), [1])))",
     "torch.randn({m} * {gap}, {n} + {offset})[:, :{n}], {m}, {gap} * {other}"},
    {"cropped", R"(
    x, start, end = tensor([True, True]), integer(), integer()
    fd.add_output(fd.ops.neg(fd.ops.slice(x, [0, start], [5, end]))))",
     "torch.randn({m}, {n}), {offset}, 4 * {gap} - 8"},
    {"joined", R"(
    fd.add_output(fd.ops.cat([tensor([True, True]), tensor([True, True])], 1)))",
     "torch.randn({m}, {n}), torch.randn({m}, {gap})"},
    {"windows", R"(
    x, size, step = tensor([True]), integer(), integer()
    fd.add_output(fd.ops.sum(fd.ops.unfold(x, 0, size, step), [1])))",
     "torch.randn({n}), {m}, {gap}"},
    {"cut", R"(
    x = tensor([True, True])
    fd.add_output(fd.ops.add(x, fd.ops.segment_set(fd.ops.sum(x, [0], keepdim=True))), stride_order=[0, 1]))",
     kDense},
    {"manual", R"(
    x = tensor([True, True])
    kept = fd.ops.neg(x)
    y = fd.ops.sum(kept, [1])
    fd.add_output(y)
    y.split(0, 4)
    kept.compute_at(y, 2)
    y.axis(0).parallelize(ParallelType.grid_x)
    y.axis(1).parallelize(ParallelType.block_x))",
     kDense},
    {"manual_vectors", R"(
    x = tensor([False, True])
    y = fd.ops.set(x)
    fd.add_output(y)
    y.split(1, 4)
    y.axis(0).parallelize(ParallelType.grid_x)
    y.axis(1).parallelize(ParallelType.block_x)
    y.axis(2).parallelize(ParallelType.vectorize))",
     kStrided},
};

class Walk {
 public:
  explicit Walk(unsigned seed) : random_(seed) {}

  std::string next(const char* inputs) {
    constexpr std::array kRows = {0, 1, 2, 3, 4, 5, 7, 8, 12, 16, 30, 33};
    constexpr std::array kColumns = {0,  1,  2,  3,  4,   5,   6,   7,   8,   12,  16,  30,  31,
                                     32, 33, 60, 64, 100, 127, 128, 129, 132, 256, 260, 510, 1028};
    constexpr std::array kSmall = {0, 0, 1, 2, 3, 4, 4, 8};
    switch (random_() % 6) {
      case 0: m_ = pick(kRows); break;
      case 1: n_ = pick(kColumns); break;
      case 2: m_ = std::max(0, m_ + pick(std::array{-2, -1, 1, 2})); break;
      case 3: n_ = std::max(0, n_ + pick(std::array{-8, -4, -2, -1, 1, 2, 4, 8})); break;
      case 4: gap_ = pick(kSmall); break;
      default: offset_ = pick(kSmall);
    }
    const int other = random_() % 12 == 0 ? n_ + 4 : n_;
    return fmt::format(fmt::runtime(inputs), fmt::arg("m", m_), fmt::arg("n", n_), fmt::arg("other", other),
                       fmt::arg("gap", gap_), fmt::arg("offset", offset_));
  }

 private:
  int pick(const auto& choices) { return choices.at(random_() % choices.size()); }

  std::mt19937 random_;
  int m_ = 8;
  int n_ = 64;
  int gap_ = 4;
  int offset_ = 0;
};

std::string walk_script(const Fusion& fusion, unsigned seed) {
  std::string text = fmt::format(R"(import torch
from nvfuser_direct import FusionDefinition, DataType, ParallelType
def tensor(contiguity):
    return fd.define_tensor(shape=[-1] * len(contiguity), contiguity=contiguity, dtype=DataType.Float)
def integer():
    return fd.define_scalar(None, dtype=DataType.Int)
with FusionDefinition() as fd:{}
)",
                                 fusion.definition);
  Walk walk(seed);
  for (int step = 0; step < kSteps; ++step) text = then_executing(text, {walk.next(fusion.inputs)});
  return text;
}

/// Whether the cache accepts these inputs exactly if a fresh compilation does, and then computes them right.
void check_execution(const KernelCache::Opened& opened) {
  const Compilation& cached = opened.document.compilation;
  if (cached.error) {
    EXPECT_EQ(cached.error->kind, ErrorKind::BadInput) << cached.error->what();
    return;
  }
  std::vector<Argument> arguments = cached.bindings.arguments;
  arguments.resize(cached.script->graph.inputs.size());  // The rest are of views.
  const Compilation fresh = compile(*cached.script, arguments);
  EXPECT_FALSE(fresh.error) << fresh.error->what();
  EXPECT_EQ(cached.bindings.tensor_sizes, fresh.bindings.tensor_sizes);
  const RunResult result = run(opened.document, {DeviceChoice::Virtual});
  EXPECT_TRUE(result.ok) << result.verdict;
}

class Guards : public testing::TestWithParam<Fusion> {};

TEST_P(Guards, KeepACachedKernelFromInputsThatItGetsWrong) {
  const char* asked = std::getenv("FUSESTEP_GUARD_WALKS");
  const int walks = asked == nullptr ? 1 : std::stoi(asked);
  const auto ptx = std::make_shared<PtxCache>();
  int reused = 0;
  int missed = 0;
  for (int seed = 1; seed <= walks && !HasFailure(); ++seed) {
    const std::string text = walk_script(GetParam(), seed);
    Document first = open_text(text, "walk.py");
    ASSERT_TRUE(first.compilation.script) << first.compilation.error->what();
    first.ptx = ptx;
    KernelCache cache(first);
    const std::vector<Execution>& executions = first.compilation.script->executions;
    for (const Execution& execution : executions) {
      const KernelCache::Opened opened = cache.open(execution);
      const Execution& source = executions.at(std::max(opened.reuse.compiled_by - 1, 0));
      SCOPED_TRACE(fmt::format("walk {}: {}\ncompiled for {}", seed,
                               source_line(text, execution.position.line),
                               source_line(text, source.position.line)));
      check_execution(opened);
      reused += opened.reuse.reused ? 1 : 0;
      missed += opened.reuse.failed_guards.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(reused, 1);
  EXPECT_GT(missed, 0);
}

INSTANTIATE_TEST_SUITE_P(All, Guards, testing::ValuesIn(kFusions),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace fusestep
