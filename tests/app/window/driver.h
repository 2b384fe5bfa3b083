#pragma once

#include <gmock/gmock.h>
#include <imgui_internal.h>
#include <implot.h>

#include <chrono>
#include <memory>
#include <thread>

#include "app/window/app.h"

namespace fusestep::window {

/// Drives the real widgets with no display: one input event for each frame, and controls found by landmark.
class WindowTest : public testing::Test {
 protected:
  void SetUp() override {
    ImGui::CreateContext();
    ImPlot::CreateContext();
    ImGuiIO& io = ImGui::GetIO();
    io.IniFilename = nullptr;
    io.DisplaySize = {1366, 768};
    io.BackendFlags |= ImGuiBackendFlags_RendererHasTextures | ImGuiBackendFlags_RendererHasVtxOffset;
    // The packaged library has no assertions, so this is how an unbalanced Begin or Push gets noticed.
    ImGui::GetCurrentContext()->ErrorCallback = [](ImGuiContext*, void*, const char* message) {
      ADD_FAILURE() << "Dear ImGui: " << message;
    };
    prepare_frame(app);
  }

  void TearDown() override {
    shell.reset();
    ImPlot::DestroyContext();
    ImGui::DestroyContext();
  }

  void open(const std::string& script, Panel view = Panel::Dataflow) {
    shell = std::make_unique<Shell>(open_text(script, "fusion.py"), view);
    settle();
  }

  void frame() {
    prepare_frame(app);
    ImGui::NewFrame();
    draw_app(app);
    ImGui::Render();
  }

  void settle() {
    for (app.stir(); !app.settled();) {
      frame();
      if (app.opener.busy() || (shell && session().jobs.running > 0))
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  [[nodiscard]] bool shows(const std::string& landmark) const {
    return app.landmarks.contains(landmark) || (shell && shell->landmarks.contains(landmark));
  }

  [[nodiscard]] Rect area(const std::string& landmark) const {
    Landmarks all = app.landmarks;
    if (shell) all.insert(shell->landmarks.begin(), shell->landmarks.end());
    if (all.contains(landmark)) return all.at(landmark);
    std::string known;
    for (const auto& [name, place] : all) known += "\n  " + name;
    throw std::runtime_error("the window does not show " + landmark + ", only:" + known);
  }

  void move_mouse(Point to) {
    ImGui::GetIO().AddMousePosEvent(to.x, to.y);
    frame();
    frame();
  }

  void hold_mouse(bool down) {
    ImGui::GetIO().AddMouseButtonEvent(ImGuiMouseButton_Left, down);
    frame();
  }

  /// The clicks come a second after any before them, so that only those of one call make a double click.
  void click(const std::string& landmark, int times = 1) {
    ImGui::GetCurrentContext()->Time += 1;
    move_mouse(area(landmark).centre());
    for (int time = 0; time < times; ++time) {
      hold_mouse(true);
      hold_mouse(false);
    }
    settle();
  }

  void drag(const std::string& landmark, Point by) {
    const Point from = area(landmark).centre();
    move_mouse(from);
    hold_mouse(true);
    move_mouse(from + by);
    hold_mouse(false);
    settle();
  }

  void press(ImGuiKey key, ImGuiKey modifier = ImGuiKey_None) {
    for (const bool down : {true, false}) {
      if (modifier != ImGuiKey_None) ImGui::GetIO().AddKeyEvent(modifier, down);
      ImGui::GetIO().AddKeyEvent(key, down);
      frame();
    }
    settle();
  }

  /// Replaces the text of an input field.
  void type(const std::string& landmark, const std::string& text) {
    click(landmark);
    press(ImGuiKey_A, ImGuiMod_Ctrl);
    ImGui::GetIO().AddInputCharactersUTF8(text.c_str());
    settle();
    press(ImGuiKey_Enter);
  }

  Session& session() { return shell->session; }

  App app;  // With no settings folder.
  Theme& theme = app.theme;
  std::unique_ptr<Shell>& shell = app.shell;
};

}  // namespace fusestep::window
