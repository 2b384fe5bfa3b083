#include <benchmark/benchmark.h>
#include <implot.h>

#include <chrono>
#include <thread>

#include "app/window/app.h"
#include "app/window/panels/tensors_state.h"

// A frame of the whole window while a tensor of ten million elements is scrolled or panned, with the device's
// values, the reference's and the difference side by side. The CPU column is the drawing thread's.

namespace fusestep::window {
namespace {

constexpr const char* kScript = R"(import torch
from nvfuser_direct import FusionDefinition, DataType
with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[-1, -1], contiguity=[True, True], dtype=DataType.Float)
    fd.add_output(fd.ops.neg(x))
fd.execute([torch.randn(4000, 2500, device='cuda')])
)";

void draw_frame(App& app) {
  prepare_frame(app);
  ImGui::NewFrame();
  draw_app(app);
  ImGui::Render();
}

void scroll_tensor(benchmark::State& state, TensorInspector::Look look) {
  ImGui::CreateContext();
  ImPlot::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  io.DisplaySize = {1920, 1080};
  io.BackendFlags |= ImGuiBackendFlags_RendererHasTextures | ImGuiBackendFlags_RendererHasVtxOffset;
  {
    App app;
    prepare_frame(app);
    show_document(app, open_text(kScript, "large.py"), Panel::Tensors);
    TensorsState& tensors = *app.shell->tensors.state;
    tensors.inspector.look = look;
    for (app.stir(); !app.settled(); draw_frame(app))
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    if (!tensors.loader.loaded().value) state.SkipWithError("the tensor was not loaded");

    std::int64_t row = 0;
    for ([[maybe_unused]] auto each : state) {
      row = (row + 7) % 2000;
      tensors.inspector.grid.first.row = row;
      tensors.inspector.heat_map.rows = {double(row), double(row) + 1999};
      draw_frame(app);
    }
  }
  ImPlot::DestroyContext();
  ImGui::DestroyContext();
}

BENCHMARK_CAPTURE(scroll_tensor, table, TensorInspector::Look::Table)
    ->Unit(benchmark::kMillisecond)
    ->Iterations(1000);
BENCHMARK_CAPTURE(scroll_tensor, heat_map, TensorInspector::Look::HeatMap)
    ->Unit(benchmark::kMillisecond)
    ->Iterations(1000);

}  // namespace
}  // namespace fusestep::window
