#include <fmt/format.h>

#include "app/window/glossary.h"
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
  if (panel.all_tensors) panel.neighbours = false;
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
  const auto put_term = [&](std::string_view words, std::string_view term) {
    const Point end{put_text(at, colours.muted, words), at.y + ImGui::GetFontSize()};
    if (ImGui::IsWindowHovered() && ImGui::IsMouseHoveringRect(im(at), im(end)))
      show_tip(std::string(explain(term)));
    at.x = end.x + px(12);
  };
  for (const auto& [colour, meaning] : entries) {
    fill(Rect::around(at + Point{px(4), ImGui::GetFontSize() / 2}, {px(8), px(8)}), colour, px(2));
    at.x += px(13);
    put_term(meaning, explain(meaning).empty() ? "replay" : meaning);
  }
  put_term("- - root map", "root map");
  ImGui::Dummy({});
}

viz::DomainScene lay_out(const DomainsPanel::Key& key, const std::stop_token& stop) {
  return viz::domain_scene(key.first->compilation, key.second, stop);
}

viz::DomainFocus focus_of(const Session& session, const DomainsPanel& panel) {
  if (panel.all_tensors) return viz::all_domains(session.graph, session.moment);
  if (panel.neighbours) {
    const TensorId centre = tensor_in_hand(session, session.graph);
    if (centre.valid()) return viz::domains_around(session.graph, session.moment, centre);
  }
  return viz::domain_focus(session.compilation(), session.graph, session.step, session.attention,
                           session.moment.segment);
}

void draw_tools(const Context& context, DomainsPanel& panel) {
  const Session& session = context.session;
  ImGui::SameLine();
  if (button(context, "Focus",
             {.tip = "Show the selected tensor between all its producers and consumers",
              .tint = panel.neighbours ? context.colours.selection : Colour{}})) {
    panel.neighbours = !panel.neighbours;
    panel.all_tensors = false;
    panel.revision = -1;
    context.workspace.moving = true;
  }
  draw_graph_export(context, panel.tools, [&]() -> WholePainter {
    return [document = session.document, focus = panel.focus, graph = session.graph, step = session.step,
            style = viz::DomainStyle{panel.colours, session.selection.tensor, session.selection.axis}](
               const viz::Palette& palette) {
      const Compilation& compilation = document->compilation;
      return viz::paint_domains(viz::domain_scene(compilation, focus), compilation, graph, step, style,
                                palette);
    };
  });
  draw_graph_search(context, panel.tools, panel.canvas, nullptr);
}

}  // namespace

void draw_domains(const Context& context, DomainsPanel& panel) {
  Session& session = context.session;
  bool changed = false;
  padded([&] { changed = draw_toolbar(context, panel); });
  if (is_news(panel.revision, session.revision) || changed) {
    panel.focus = focus_of(session, panel);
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
  const bool rezoomed = is_news(panel.lettered, panel.canvas.lettered());
  if (rezoomed) panel.painted = false;
  if (scene != nullptr && !std::exchange(panel.painted, true)) {
    const viz::DomainStyle style{panel.colours, session.selection.tensor, session.selection.axis,
                                 panel.lettered};
    panel.canvas.picture = viz::paint_domains(*scene->value, session.compilation(), session.graph,
                                              session.step, style, context.colours);
    if ((panel.all_tensors || panel.neighbours) && !rezoomed) panel.canvas.reveal = session.selection.tensor;
  }
  const auto hit =
      draw_canvas(context, panel.canvas, {.reserved = px(22), .tools = [&] { draw_tools(context, panel); }});
  if (panel.lettered != panel.canvas.lettered()) context.workspace.moving = true;
  if (hit) select_in_place(session, hit->tensor, hit->axis);
  draw_legend(context, panel);
}

}  // namespace fusestep::window
