#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "app/window/shell.h"

// What the Segments view of a script costs, with the real widgets and no display. A frame is all that
// happens before the graphics driver is called.

namespace fusestep::window {
namespace {

std::optional<Document> opened;

void lay_out(benchmark::State& state, bool expanded) {
  const viz::Expansion expansion(opened->compilation.segmentation->segments.size(), expanded);
  for ([[maybe_unused]] auto each : state)
    benchmark::DoNotOptimize(viz::segment_scene(opened->compilation, expansion));
}

/// Takes one step through the merges, and draws the whole window.
void step(benchmark::State& state, bool expanded) {
  ImGui::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  io.DisplaySize = {1920, 1080};
  io.BackendFlags |= ImGuiBackendFlags_RendererHasTextures | ImGuiBackendFlags_RendererHasVtxOffset;
  const Theme theme = install_theme(viz::dark_palette(), 1);
  Shell shell(*opened, Panel::Segments);
  const auto frame = [&] {
    ImGui::NewFrame();
    draw_shell(shell, theme);
    ImGui::Render();
  };
  shell.session.expanded.assign(shell.session.expanded.size(), expanded);
  for (; !shell.settled(); frame()) std::this_thread::sleep_for(std::chrono::milliseconds(10));

  const viz::GroupHistory& history = shell.segments.shown->history;
  constexpr int kStride = 37;  // So that few iterations still reach the late steps.
  int offset = 0;
  for ([[maybe_unused]] auto each : state) {
    offset = (offset + kStride) % (history.last_step() - history.first_step() + 1);
    go_to_step(shell.session, history.first_step() + offset);
    frame();
  }
  ImGui::DestroyContext();
}

BENCHMARK_CAPTURE(lay_out, collapsed, false)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(lay_out, expanded, true)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(step, collapsed, false)->Unit(benchmark::kMillisecond)->Iterations(300);
BENCHMARK_CAPTURE(step, expanded, true)->Unit(benchmark::kMillisecond)->Iterations(300);

}  // namespace
}  // namespace fusestep::window

int main(int count, char** words) try {
  using namespace fusestep;
  benchmark::Initialize(&count, words);
  if (count != 2) throw bad_input("usage: fusestep_window_benchmarks SCRIPT [--benchmark_filter=REGEX]");
  window::opened = open_file(words[1]);
  if (const auto& error = window::opened->compilation.error) throw Error(*error);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::fputs(fmt::format("{}\n", error.what()).c_str(), stderr);
  return 2;
}
