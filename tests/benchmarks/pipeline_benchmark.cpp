// How long a person waits: from a script's text to its CUDA, and to a verdict on the virtual GPU.

#include <benchmark/benchmark.h>

#include "engine/data/files.h"
#include "engine/pipeline/run.h"

namespace fusestep {
namespace {

void text_to_cuda(benchmark::State& state, const std::string& text) {
  for ([[maybe_unused]] const auto iteration : state) {
    const Document document = open_text(text, "model.py");
    if (document.compilation.error) return state.SkipWithError(document.compilation.error->what());
  }
}

void text_to_verdict(benchmark::State& state, const std::string& text) {
  for ([[maybe_unused]] const auto iteration : state) {
    const RunResult result = run(open_text(text, "model.py"), {DeviceChoice::Virtual});
    if (!result.ok) return state.SkipWithError(result.verdict);
  }
}

void register_models() {
  for (const auto& [prefix, measure] :
       {std::pair{"text_to_cuda/", &text_to_cuda}, {"text_to_verdict/", &text_to_verdict}}) {
    for (const std::string model :
         {"bias_gelu", "swiglu", "softmax", "masked_softmax", "softmax_backward", "rms_norm_forward"}) {
      benchmark::RegisterBenchmark(prefix + model, measure,
                                   read_file(FUSESTEP_SOURCE_DIR "/samples/" + model + ".py"))
          ->Unit(benchmark::kMillisecond)
          ->MeasureProcessCPUTime()
          ->UseRealTime();
    }
  }
}

}  // namespace
}  // namespace fusestep

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  fusestep::register_models();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
