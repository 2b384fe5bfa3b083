#include "app/window/shell.h"

#include "app/window/panes.h"
#include "app/window/toolbar.h"

namespace fusestep::window {
namespace {

constexpr float kToolbarHeight = 42;
constexpr float kMargin = 6;

void draw_panel(Shell& shell, Context context, Panel panel) {
  context.scope = title_of(panel);
  switch (panel) {
    case Panel::Dataflow: return draw_dataflow(context, shell.dataflow);
    case Panel::Segments: return draw_segments(context, shell.segments);
    case Panel::Domains: return draw_domains(context, shell.domains);
    case Panel::Loops: return draw_loops(context, shell.loops);
    case Panel::Cuda: return draw_cuda(context, shell.cuda);
    case Panel::Tensors: return draw_tensors(context, shell.tensors);
    case Panel::Inputs: return draw_inputs(context, shell.inputs);
    case Panel::Rewrites: return draw_rewrites(context, shell.rewrites);
    case Panel::Layout: return draw_layout(context, shell.layout);
    case Panel::Script: return draw_script(context, shell.script);
    case Panel::Steps: return draw_steps(context, shell.steps);
    case Panel::Reason: return draw_reason(context);
    case Panel::Schedule: return draw_schedule(context, shell.schedule);
    case Panel::Why: return draw_why(context, shell.why);
    case Panel::WhatIf: return draw_what_if(context, shell.what_if);
    case Panel::Elements: return draw_elements(context, shell.elements);
  }
}

void draw_contents(Shell& shell, const Context& context) {
  const Point size = point(ImGui::GetIO().DisplaySize);
  ImGui::SetNextWindowPos({});
  ImGui::SetNextWindowSize(im(size));
  ImGui::Begin("fusestep", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoScrollWithMouse |
                   ImGuiWindowFlags_NoBringToFrontOnFocus | ImGuiWindowFlags_NoNav);
  draw_toolbar(context, {{px(kMargin), 0}, {size.x - px(kMargin), px(kToolbarHeight)}});
  draw_panes(context, {{px(kMargin), px(kToolbarHeight)}, size - Point{px(kMargin), px(kMargin)}},
             [&](Panel panel) { draw_panel(shell, context, panel); });
  ImGui::End();
}

}  // namespace

void draw_shell(Shell& shell, const Theme& theme) {
  Session& session = shell.session;
  const bool was_working = session.jobs.running > 0;
  const std::pair before{session.jobs.started, session.revision};

  shell.landmarks.clear();
  shell.workspace.moving = false;
  const Context context{session, shell.workspace, theme, theme.colours, shell.landmarks, "Window"};
  handle_keys(context);
  poll(session);
  play_on(session, ImGui::GetIO().DeltaTime);
  draw_contents(shell, context);

  const bool quiet = !was_working && !shell.workspace.moving && !session.playback &&
                     before == std::pair{session.jobs.started, session.revision};
  shell.quiet_frames = quiet ? shell.quiet_frames + 1 : 0;
}

}  // namespace fusestep::window
