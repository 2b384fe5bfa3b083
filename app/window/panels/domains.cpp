#include <fmt/format.h>

#include "app/window/panels/panels.h"
#include "app/window/widgets/controls.h"

namespace fusestep::window {
namespace {

/// The first step after `step`, or before it if `way` is -1, that begins a replay. -1 if there is none.
int adjacent_replay(const Compilation& compilation, int step, int way) {
  for (step += way; const Step* each = viz::step_at(compilation, step); step += way) {
    if (each->replay && each->replay->kind == ReplayEvent::Kind::Begin) return step;
  }
  return -1;
}

void draw_replay_buttons(const Context& context) {
  Session& session = context.session;
  const int previous = adjacent_replay(session.compilation(), session.step, -1);
  const int next = adjacent_replay(session.compilation(), session.step, 1);
  if (button(context, "◂ Replay###previous replay",
             {"Go to the start of the previous replay", previous >= 0})) {
    go_to_step(session, previous);
  }
  ImGui::SameLine(0, px(2));
  if (button(context, "Replay ▸###next replay", {"Go to the start of the next replay", next >= 0})) {
    go_to_step(session, next);
  }
}

/// Returns whether the picture must be made again.
bool draw_toolbar(const Context& context, DomainsPanel& panel) {
  draw_replay_buttons(context);
  const bool widened =
      next_button(context, "All tensors",
                  {.tip = "Show every tensor of the segment, not just a producer and its consumer",
                   .tint = panel.all_tensors ? context.colours.selection : Colour{}});
  if (widened) panel.all_tensors = !panel.all_tensors;
  continue_line(px(300));
  caption(context.colours.muted, " Colour");
  tip("Kind: iteration, reduction or broadcast.\nExact: axes of one extent share a colour and a letter.\n"
      "Broadcast: a broadcast also joins what resolves it.\nLoop: axes that are one loop of the kernel.");
  ImGui::SameLine();
  int colours = static_cast<int>(panel.colours);
  const bool recoloured = choice(context, {"Kind", "Exact", "Broadcast", "Loop"}, colours);
  panel.colours = static_cast<viz::AxisColours>(colours);
  return widened || recoloured;
}

void draw_legend(const Context& context, const DomainsPanel& panel) {
  const viz::Palette& colours = context.colours;
  std::vector<std::pair<Colour, std::string_view>> entries;
  if (panel.colours == viz::AxisColours::Kind) {
    entries = {
        {colours.iteration, "iteration"}, {colours.reduction, "reduction"}, {colours.broadcast, "broadcast"}};
  }
  entries.emplace_back(colours.compute_at, "compute-at");
  if (panel.focus.replay)
    entries.insert(entries.end(), {{colours.step, "influenced"}, {colours.good, "repeated"}});

  const FontScope font(context.theme.text, kTextSize - 1);
  Point at = point(ImGui::GetCursorScreenPos()) + Point{px(10), 0};
  for (const auto& [colour, meaning] : entries) {
    fill(Rect::around(at + Point{px(4), ImGui::GetFontSize() / 2}, {px(8), px(8)}), colour, px(2));
    at.x = put_text(at + Point{px(13), 0}, colours.muted, meaning) + px(12);
  }
  put_text(at, colours.muted, "- - root map");
  ImGui::Dummy({});
}

viz::DomainScene lay_out(const DomainsPanel::Key& key, const std::stop_token& /*stop*/) {
  return viz::domain_scene(key.first->compilation, key.second);
}

}  // namespace

void draw_domains(const Context& context, DomainsPanel& panel) {
  Session& session = context.session;
  bool changed = false;
  padded([&] { changed = draw_toolbar(context, panel); });
  if (is_news(panel.revision, session.revision) || changed) {
    panel.focus = panel.all_tensors ? viz::all_domains(session.graph, session.moment)
                                    : viz::domain_focus(session.compilation(), session.graph, session.step,
                                                        session.attention, session.moment.segment);
    panel.painted = false;
  }
  if (panel.focus.tensors.empty()) {
    const std::string why = session.attention.valid()
                                ? fmt::format("{} is in no kernel at this step.", session.attention.name)
                                : "There are no tensors to show.";
    return padded([&] { paragraph(context.colours.muted, why); }, true);
  }

  const auto* scene = panel.scene.get(session.jobs, {session.document, panel.focus}, lay_out);
  if (scene != nullptr && scene->error) {
    return padded([&] { notice(context, "The domains cannot be drawn", *scene->error); }, true);
  }
  if (scene != nullptr && !std::exchange(panel.painted, true)) {
    const viz::DomainStyle style{panel.colours, session.selection.tensor, session.selection.axis};
    panel.canvas.picture = viz::paint_domains(*scene->value, session.compilation(), session.graph,
                                              session.step, style, context.colours);
    if (panel.all_tensors) panel.canvas.reveal = session.attention;
  }
  const auto hit = draw_canvas(context, panel.canvas, px(26));
  if (hit) select_in_place(session, hit->tensor, hit->axis);
  draw_legend(context, panel);
}

}  // namespace fusestep::window
