// How long it takes to refuse a file that is past a limit. These are the limits that take work to reach.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "engine/pipeline/document.h"

namespace fusestep {
namespace {

std::string script_with(std::string_view line) {
  return fmt::format(R"(import torch
from nvfuser_direct import FusionDefinition, DataType
with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[5, 7], dtype=DataType.Float)
    {}
    fd.add_output(x)
fd.execute([torch.randn(5, 7)])
)",
                     line);
}

std::string endless_loop() { return script_with("while True: pass"); }
std::string endless_list() { return script_with("n = []\n    while True: n.append([0] * 100)"); }
std::string endless_cat() { return script_with("while True: fd.ops.cat([x] * 1000, 0)"); }
std::string endless_ops() { return script_with("while True: x = fd.ops.neg(x)"); }
std::string endless_composite_ops() { return script_with("while True: x = fd.ops.triu(x)"); }

/// It has just few enough tokens to be parsed.
std::string long_script() {
  std::string lines;
  for (int each = 0; each < 149'000; ++each) lines += "x = fd.ops.neg(x)\n    ";
  return script_with(lines);
}

/// It is just short enough to be read.
std::string long_dump() {
  std::string dump;
  for (int each = 1; each < 1'150'000; ++each)
    dump += fmt::format("T{0}_l[iS{0}{{4}}] = -T{1}_l[iS{1}{{4}}];\n", each, each - 1);
  return dump;
}

void refusal(benchmark::State& state, std::string (*generate)()) {
  const std::string text = generate();
  for ([[maybe_unused]] const auto iteration : state) {
    const Document document = open_text(text, "file.txt");
    if (!document.compilation.error) return state.SkipWithError("it was not refused");
    state.SetLabel(document.compilation.error->what());
  }
}

BENCHMARK_CAPTURE(refusal, endless_loop, endless_loop)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(refusal, endless_list, endless_list)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(refusal, endless_ops, endless_ops)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(refusal, endless_composite_ops, endless_composite_ops)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(refusal, endless_cat, endless_cat)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(refusal, long_script, long_script)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(refusal, long_dump, long_dump)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fusestep
