#pragma once

#include <implot.h>

#include "app/window/widgets/tensor_panes.h"

namespace fusestep::window {

/// Gives plots the window's colours and a small font while it lives, and no frame or padding.
class [[nodiscard]] PlotStyle {
 public:
  explicit PlotStyle(const Context& context) : font_(context.theme.text, kDetailSize) {
    ImPlot::PushStyleColor(ImPlotCol_PlotBg, im(context.colours.backdrop));
    ImPlot::PushStyleColor(ImPlotCol_PlotBorder, im(context.colours.border));
    ImPlot::PushStyleColor(ImPlotCol_AxisText, im(context.colours.muted));
    ImPlot::PushStyleVar(ImPlotStyleVar_PlotPadding, ImVec2{0, 0});
    ImPlot::PushStyleVar(ImPlotStyleVar_LabelPadding, ImVec2{px(3), px(2)});
  }
  ~PlotStyle() {
    ImPlot::PopStyleVar(2);
    ImPlot::PopStyleColor(3);
  }
  PlotStyle(const PlotStyle&) = delete;
  PlotStyle& operator=(const PlotStyle&) = delete;

 private:
  FontScope font_;
};

inline bool begin_plot(const std::string& id, const Rect& area, ImPlotFlags flags = ImPlotFlags_None) {
  ImGui::SetCursorScreenPos(im(area.min));
  return ImPlot::BeginPlot(("##" + id).c_str(), im(area.size()),
                           ImPlotFlags_CanvasOnly | ImPlotFlags_NoFrame | flags);
}

}  // namespace fusestep::window
