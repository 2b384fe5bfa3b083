// How the time grows with the size of a fusion: for the segmenter alone, and from a script's text to its
// CUDA.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "engine/data/files.h"
#include "engine/passes/concretize.h"
#include "engine/passes/simplify.h"
#include "engine/pipeline/inputs.h"
#include "engine/segment/segmenter.h"

namespace fusestep {
namespace {

using Generator = std::string (*)(std::int64_t size);

std::string stacked_blocks(std::int64_t layers) {
  std::string text = read_file(FUSESTEP_SOURCE_DIR "/samples/transformer_block.py");
  const std::string_view one = "layers = 1";
  return text.replace(text.find(one), one.size(), fmt::format("layers = {}", layers));
}

std::string on_matrix(const std::string& body) {
  return fmt::format(R"(import torch
from nvfuser_direct import FusionDefinition, DataType
with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[-1, -1], contiguity=True, dtype=DataType.Float)
{}
fd.execute([torch.randn(512, 1024)])
)",
                     body);
}

/// The reductions at its end keep it from being accepted whole.
std::string chain(std::int64_t ops) {
  return on_matrix(fmt::format(R"(
    for _ in range({}):
        x = fd.ops.sin(x) * x
    fd.add_output(fd.ops.max(fd.ops.sum(x, dims=[1]), dims=[0])))",
                               ops / 2));
}

/// Each link is an output, so none is absorbed by the next without an offer.
std::string chain_of_outputs(std::int64_t ops) {
  return on_matrix(fmt::format(R"(
    for _ in range({}):
        x = fd.ops.sin(x)
        fd.add_output(x)
    fd.add_output(fd.ops.max(fd.ops.sum(x, dims=[1]), dims=[0])))",
                               ops));
}

/// One tensor has readers of four kinds, which no kernel can all take.
std::string fan_out(std::int64_t ops) {
  return on_matrix(fmt::format(R"(
    hub = fd.ops.exp(x)
    for each in range({}):
        fd.add_output(hub * each)
        fd.add_output(fd.ops.sum(hub, dims=[1]))
        fd.add_output(fd.ops.max(hub, dims=[0]))
        fd.add_output(fd.ops.min(hub, dims=[0, 1])))",
                               ops / 4));
}

void segmenter(benchmark::State& state, Generator generate) {
  const Script script = read_script(generate(state.range()));
  Bindings bindings{.arguments = resolve_arguments(script.executions.at(0).inputs, {})};
  GuardedSizes known(bindings);
  Trace earlier;
  const Graph graph =
      remove_trivial_axes(concretize(script.graph, bindings, known, earlier).graph, known, earlier);
  for ([[maybe_unused]] const auto iteration : state) {
    Bindings bound = bindings;
    GuardedSizes sizes(bound);
    Trace trace;
    const Segmentation result = segment(graph, Target(), {}, bound, sizes, trace);
    state.counters["ops"] = graph.tensors.size();
    state.counters["segments"] = static_cast<double>(result.segments.size());
    state.counters["steps"] = static_cast<double>(trace.steps().size());
  }
}

void compiler(benchmark::State& state, Generator generate) {
  const std::string text = generate(state.range());
  for ([[maybe_unused]] const auto iteration : state) {
    const Compilation compilation = compile(text);
    if (compilation.error) return state.SkipWithError(compilation.error->what());
  }
}

BENCHMARK_CAPTURE(segmenter, stacked_blocks, stacked_blocks)->Arg(3)->Arg(30)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(segmenter, chain, chain)->Arg(1000)->Arg(10000)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(segmenter, chain_of_outputs, chain_of_outputs)
    ->Arg(1000)
    ->Arg(10000)
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(segmenter, fan_out, fan_out)->Arg(1000)->Arg(10000)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compiler, stacked_blocks, stacked_blocks)->Arg(3)->Arg(30)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compiler, chain, chain)->Arg(100)->Arg(1000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fusestep
