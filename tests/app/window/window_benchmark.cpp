#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <implot.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <filesystem>
#include <thread>

#include "app/window/app.h"
#include "engine/data/files.h"

// What the window costs on a fusion of about 2,000 ops, with the real widgets and no display. A frame is all
// that happens before the graphics driver is called.

namespace fusestep::window {
namespace {

using benchmark::kMillisecond;

std::string script_path;

/// Six transformer blocks, forward and backward.
std::string write_large_script() {
  std::string text = read_file(FUSESTEP_SAMPLES "/transformer_block.py");
  const std::string one_layer = "\nlayers = 1\n";
  text.replace(text.find(one_layer), one_layer.size(), "\nlayers = 6\n");
  const auto path = std::filesystem::temp_directory_path() / fmt::format("fusestep_blocks_{}.py", getpid());
  write_file(path, text);
  return path;
}

const Document& opened() {
  static const Document document = open_file(script_path);
  if (document.compilation.error) throw Error(*document.compilation.error);
  return document;
}

/// Of every thread, and of the processes that have laid out graphs.
double cpu_seconds() {
  double seconds = 0;
  for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    for (const timeval time : {usage.ru_utime, usage.ru_stime})
      seconds += double(time.tv_sec) + double(time.tv_usec) / 1e6;
  }
  return seconds;
}

double drawing_thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return double(time.tv_sec) + double(time.tv_nsec) / 1e9;
}

class Window {
 public:
  Window() {
    ImGui::CreateContext();
    ImPlot::CreateContext();
    ImGuiIO& io = ImGui::GetIO();
    io.IniFilename = nullptr;
    io.DisplaySize = {1920, 1080};
    io.BackendFlags |= ImGuiBackendFlags_RendererHasTextures | ImGuiBackendFlags_RendererHasVtxOffset;
  }
  ~Window() {
    app.shell.reset();
    ImPlot::DestroyContext();
    ImGui::DestroyContext();
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  void frame() {
    prepare_frame(app);
    ImGui::NewFrame();
    draw_app(app);
    ImGui::Render();
  }

  void wait_for_jobs() const {
    while (app.shell->session.jobs.running > 0) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }

  void settle() {
    for (app.stir(); !app.settled(); frame()) wait_for_jobs();
  }

  App app;
};

/// From reading the file to the first frame that has the segments in it. The time is CPU time.
void first_picture(benchmark::State& state) {
  for ([[maybe_unused]] auto each : state) {
    const double start = cpu_seconds();
    Window window;
    show_document(window.app, open_file(script_path), Panel::Segments);
    for (window.frame(); !window.app.shell->segments.shown && !window.app.settled(); window.frame())
      window.wait_for_jobs();
    state.SetIterationTime(cpu_seconds() - start);
  }
}

void lay_out(benchmark::State& state, bool expanded) {
  const viz::Expansion expansion(opened().compilation.segmentation->segments.size(), expanded);
  for ([[maybe_unused]] auto each : state)
    benchmark::DoNotOptimize(viz::segment_scene(opened().compilation, expansion));
}

/// Jumps to steps all over the trace, or over the merges for Segments. The time is the CPU time of going
/// there, of drawing the whole window, and of the layouts that this starts on other threads.
void step(benchmark::State& state, Panel view, bool expanded) {
  Window window;
  show_document(window.app, opened(), view);
  Session& session = window.app.shell->session;
  session.expanded.assign(session.expanded.size(), expanded);
  toggle_breakpoint(session, viz::Breakpoint::on_refused_merge());
  window.settle();

  const viz::GroupHistory merges(session.compilation());
  const int first = view == Panel::Segments ? merges.first_step() : 0;
  const int last = view == Panel::Segments ? merges.last_step() : viz::last_step(session.compilation());
  constexpr int kStride = 7919;  // A prime, so that few iterations still reach all parts.
  int offset = 0;
  double worst = 0;
  double worst_frame = 0;
  for ([[maybe_unused]] auto each : state) {
    offset = (offset + kStride) % (last - first + 1);
    const double start = cpu_seconds();
    const double drawing_start = drawing_thread_seconds();
    go_to_step(session, first + offset);
    window.frame();
    worst_frame = std::max(worst_frame, drawing_thread_seconds() - drawing_start);
    window.wait_for_jobs();
    const double seconds = cpu_seconds() - start;
    state.SetIterationTime(seconds);
    worst = std::max(worst, seconds);
    window.frame();
  }
  state.counters["worst_ms"] = worst * 1e3;
  state.counters["worst_frame_ms"] = worst_frame * 1e3;
}

void search_steps(benchmark::State& state) {
  const viz::StepSearch search(opened().compilation.trace);
  for ([[maybe_unused]] auto each : state) benchmark::DoNotOptimize(search.matches({"shared barrier"}));
  state.counters["steps"] = double(opened().compilation.trace.steps().size());
}

BENCHMARK(first_picture)->Unit(kMillisecond)->UseManualTime()->Iterations(1);
BENCHMARK_CAPTURE(lay_out, collapsed, false)->Unit(kMillisecond);
BENCHMARK_CAPTURE(lay_out, expanded, true)->Unit(kMillisecond);
BENCHMARK_CAPTURE(step, segments_collapsed, Panel::Segments, false)
    ->Unit(kMillisecond)
    ->UseManualTime()
    ->Iterations(300);
BENCHMARK_CAPTURE(step, segments_expanded, Panel::Segments, true)
    ->Unit(kMillisecond)
    ->UseManualTime()
    ->Iterations(300);
BENCHMARK_CAPTURE(step, dataflow, Panel::Dataflow, false)
    ->Unit(kMillisecond)
    ->UseManualTime()
    ->Iterations(300);
BENCHMARK_CAPTURE(step, domains, Panel::Domains, false)->Unit(kMillisecond)->UseManualTime()->Iterations(300);
BENCHMARK_CAPTURE(step, loops, Panel::Loops, false)->Unit(kMillisecond)->UseManualTime()->Iterations(300);
BENCHMARK_CAPTURE(step, cuda, Panel::Cuda, false)->Unit(kMillisecond)->UseManualTime()->Iterations(300);
BENCHMARK(search_steps)->Unit(kMillisecond);

}  // namespace
}  // namespace fusestep::window

int main(int count, char** words) try {
  using namespace fusestep;
  benchmark::Initialize(&count, words);
  if (count > 2) throw bad_input("usage: fusestep_window_benchmarks [SCRIPT] [--benchmark_filter=REGEX]");
  window::script_path = count == 2 ? words[1] : window::write_large_script();
  benchmark::RunSpecifiedBenchmarks();
  if (count < 2) std::filesystem::remove(window::script_path);
  return 0;
} catch (const std::exception& error) {
  std::fputs(fmt::format("{}\n", error.what()).c_str(), stderr);
  return 2;
}
