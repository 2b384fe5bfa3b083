#include "app/window/workspace.h"

#include <fmt/format.h>

#include <array>

#include "engine/support/containers.h"
#include "engine/support/error.h"

namespace fusestep::window {
namespace {

Pane tabbed(std::vector<Panel> tabs) {
  const Panel first = tabs.front();
  return {.tabs = std::move(tabs), .active = first};
}

Pane above(Pane first, float share, Pane second) {
  return {.halves = {std::move(first), std::move(second)}, .stacked = true, .share = share};
}

Pane beside(Pane first, float share, Pane second) {
  return {.halves = {std::move(first), std::move(second)}, .share = share};
}

void collect_tabbed(Pane& pane, std::vector<Pane*>& found) {
  if (pane.halves.empty()) found.push_back(&pane);
  for (Pane& half : pane.halves) collect_tabbed(half, found);
}

std::vector<Pane*> tabbed_panes(Workspace& workspace) {
  std::vector<Pane*> found;
  collect_tabbed(workspace.root, found);
  return found;
}

bool shows(const Pane& pane, Panel panel) {
  if (pane.halves.empty()) return pane.active == panel;
  return shows(pane.halves[0], panel) || shows(pane.halves[1], panel);
}

}  // namespace

std::string_view title_of(Panel panel) {
  constexpr std::array kTitles = {"Dataflow", "Segments", "Domains", "Loops",  "CUDA",  "Tensors",
                                  "Inputs",   "Rewrites", "Layout",  "Script", "Steps", "Reason",
                                  "Schedule", "Elements", "Why",     "What if"};
  return kTitles.at(static_cast<size_t>(panel));
}

Panel view_named(std::string_view name) {
  constexpr std::array<std::string_view, 8> kViews = {"dataflow", "segments", "domains", "loops",
                                                      "cuda",     "tensors",  "inputs",  "rewrites"};
  if (contains(kViews, name)) return static_cast<Panel>(index_of(kViews, name));
  const std::string hint =
      "the views are dataflow, segments, domains, loops, cuda, tensors, inputs and rewrites";
  if (name == "debugger" || name == "profile") {
    throw unsupported(fmt::format("the {} view is not supported yet", name), {}, hint);
  }
  throw bad_input(fmt::format("there is no view named '{}'", name), {}, hint);
}

Workspace workspace_for(Panel view, bool manual_schedule) {
  using enum Panel;
  Pane views = tabbed({Dataflow, Segments, Domains, Loops, Cuda, Tensors, Inputs, Rewrites});
  Pane companion = tabbed({Cuda, Loops, Dataflow, Layout, Why});
  Pane tools = tabbed({Schedule, Elements, WhatIf});
  views.active = view;
  if (!manual_schedule) tools.active = Elements;
  if (view == Cuda || view == Rewrites) companion.active = Dataflow;
  if (view == Inputs) companion.active = Layout;
  if (view == Domains) companion.active = Loops;
  if (view == Segments) {
    companion.active = Why;
    tools.active = WhatIf;
  }

  // A graph of tensors is tall and narrow. Segments, domains, code and tables need width.
  const bool narrow = view == Dataflow || view == Loops;
  Pane left = above(tabbed({Script}), view == Domains ? 0.4F : 0.54F, tabbed({Steps}));
  Pane middle = above(std::move(views), 0.86F, tabbed({Reason}));
  Pane right = above(std::move(companion),
                     view == Domains    ? 0.46F
                     : view == Segments ? 0.7F
                                        : 0.62F,
                     std::move(tools));
  if (view == Segments)
    return {beside(std::move(left), 0.22F, beside(std::move(middle), 0.63F, std::move(right)))};
  return {beside(std::move(left), narrow ? 0.29F : 0.235F,
                 beside(std::move(middle), narrow || view == Inputs || view == Rewrites ? 0.55F : 0.68F,
                        std::move(right)))};
}

bool is_showing(const Workspace& workspace, Panel panel) {
  return workspace.maximised ? workspace.maximised == panel : shows(workspace.root, panel);
}

void activate(Workspace& workspace, Pane& pane, Panel panel) {
  pane.active = panel;
  if (workspace.maximised) workspace.maximised = panel;
  for (Pane* other : tabbed_panes(workspace)) {
    if (other == &pane || other->active != panel) continue;
    other->active =
        *std::ranges::find_if(other->tabs, [&](Panel tab) { return !shows(workspace.root, tab); });
  }
  if (panel != Panel::Segments || workspace.maximised) return;
  bring_forward(workspace, Panel::Why);
  bring_forward(workspace, Panel::WhatIf);
}

void bring_forward(Workspace& workspace, Panel panel) {
  if (is_showing(workspace, panel)) return;
  workspace.maximised.reset();
  for (Pane* pane : tabbed_panes(workspace)) {
    if (!is_showing(workspace, panel) && contains(pane->tabs, panel)) activate(workspace, *pane, panel);
  }
}

}  // namespace fusestep::window
