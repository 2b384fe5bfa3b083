// How the time grows with the size of a fusion: for the segmenter alone, and from a script's text to its
// CUDA.

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <malloc.h>

#include <fstream>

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

/// One kernel, written as nvFuser prints a fusion: a line for each op and each scalar.
std::string flat_chain(std::int64_t ops) {
  std::string body = "    T0 = x\n";
  for (std::int64_t each = 1; each <= ops; ++each) {
    body += fmt::format(
        "    S{0} = fd.define_scalar({0}.5, dtype=DataType.Double)\n"
        "    T{0} = fd.ops.add(T{1}, S{0})\n",
        each, each - 1);
  }
  return on_matrix(fmt::format("{}    fd.add_output(T{})", body, ops));
}

/// One kernel, in which every op reads the same tensor and is an output.
std::string flat_fan_out(std::int64_t ops) {
  std::string body = "    hub = fd.ops.exp(x)\n";
  for (std::int64_t each = 1; each < ops; ++each)
    body += fmt::format("    T{0} = fd.ops.mul(hub, {0}.5)\n    fd.add_output(T{0})\n", each);
  return on_matrix(body);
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

/// Makes the process's peak memory start again from what is in use now.
void reset_peak_memory() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;
}

double peak_mebibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

/// The clock stops when the CUDA is there, so freeing the compilation is not timed. Each run has to get its
/// memory from the system anew, as a new process does.
void compiler(benchmark::State& state, Generator generate) {
  const std::string text = generate(state.range());
  reset_peak_memory();
  for ([[maybe_unused]] const auto iteration : state) {
    Compilation compilation = compile(text);
    if (compilation.error) return state.SkipWithError(compilation.error->what());
    state.PauseTiming();
    state.counters["ops"] = compilation.script->graph.tensors.size();
    state.counters["steps"] = static_cast<double>(compilation.trace.steps().size());
    compilation = {};
    malloc_trim(0);
    state.ResumeTiming();
  }
  state.counters["peak_MiB"] = peak_mebibytes();
}

/// By the clock on the wall, since segments compile on several cores.
constexpr auto kInMs = [](auto* timed) { timed->Unit(benchmark::kMillisecond)->UseRealTime(); };

// A block has 319 ops.
BENCHMARK_CAPTURE(segmenter, stacked_blocks, stacked_blocks)->Arg(3)->Arg(30)->Apply(kInMs);
BENCHMARK_CAPTURE(segmenter, chain, chain)->Arg(1000)->Arg(10000)->Apply(kInMs);
BENCHMARK_CAPTURE(segmenter, chain_of_outputs, chain_of_outputs)->Arg(1000)->Arg(10000)->Apply(kInMs);
BENCHMARK_CAPTURE(segmenter, fan_out, fan_out)->Arg(1000)->Arg(10000)->Apply(kInMs);
BENCHMARK_CAPTURE(compiler, stacked_blocks, stacked_blocks)->Arg(3)->Arg(30)->Apply(kInMs);
BENCHMARK_CAPTURE(compiler, chain, chain)->Arg(100)->Arg(1000)->Arg(10000)->Apply(kInMs);
BENCHMARK_CAPTURE(compiler, flat_chain, flat_chain)->Arg(100)->Arg(1000)->Arg(10000)->Apply(kInMs);
BENCHMARK_CAPTURE(compiler, chain_of_outputs, chain_of_outputs)->Arg(1000)->Arg(10000)->Apply(kInMs);
BENCHMARK_CAPTURE(compiler, fan_out, fan_out)->Arg(1000)->Arg(10000)->Apply(kInMs);
BENCHMARK_CAPTURE(compiler, flat_fan_out, flat_fan_out)->Arg(1000)->Arg(10000)->Apply(kInMs);

}  // namespace
}  // namespace fusestep
