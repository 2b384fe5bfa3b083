#include <fmt/format.h>

#include "app/window/panels/panels.h"
#include "app/window/widgets/controls.h"
#include "engine/support/containers.h"
#include "viz/segment_picture.h"

namespace fusestep::window {
namespace {

viz::SegmentScene lay_out_segments(const SegmentsPanel::Key& key, const std::stop_token& stop) {
  return viz::segment_scene(key.first->compilation, key.second, stop);
}

void draw_playback_buttons(const Context& context, const viz::GroupHistory& history) {
  Session& session = context.session;
  const int first = history.first_step();
  const int last = history.last_step();
  const bool within = session.step > first && session.step < last;
  const auto playback_button = [&](const std::string& label, const std::string& words, int start, int until) {
    const bool playing = session.playback && session.playback->until == until;
    const ButtonStyle style{words, first < last, playing ? context.colours.step : Colour{}};
    if (!button(context,
                fmt::format("{}###{}", playing ? "■ Pause" : label, until == first ? "rewind" : "play"),
                style))
      return;
    playing ? session.playback.reset() : play(session, within ? session.step : start, until);
  };
  playback_button("◀ Back", "Play the merges backwards", last, first);
  ImGui::SameLine(0, px(2));
  playback_button("▶ Play", "Play the merges, from single ops to segments", first, last);

  const std::optional<int> refusal = viz::next_refusal(session.compilation().trace, session.step);
  if (next_button(context, "Next refusal", {"Go to the next merge that was refused", refusal.has_value()}))
    go_to_step(session, *refusal);
}

void draw_toolbar(const Context& context, SegmentsPanel& panel, bool laying_out) {
  draw_playback_buttons(context, panel.shown->history);
  std::vector<bool>& expanded = context.session.expanded;
  for (const bool expand : {false, true}) {
    if (next_button(context, expand ? "Expand all" : "Collapse all",
                    {.enabled = contains(expanded, !expand)})) {
      expanded.assign(expanded.size(), expand);
      panel.anchor = -1;
    }
  }
  if (!laying_out) return;
  const Point after{ImGui::GetItemRectMax().x + px(8),
                    ImGui::GetItemRectMin().y + ImGui::GetStyle().FramePadding.y};
  put_text(after, context.colours.step, "Laying out…", ImGui::GetWindowPos().x + ImGui::GetWindowWidth());
}

void draw_tools(const Context& context, SegmentsPanel& panel, const viz::SegmentLook& look) {
  Session& session = context.session;
  const Graph& graph = session.compilation().segmentation->graph;
  ImGui::SameLine();
  if (button(context, "Focus",
             {"Expand the segments around the selected tensor, and collapse the others",
              viz::find_tensor(graph, look.selected).valid()})) {
    session.expanded = viz::expansion_around(session.compilation(), look.selected);
    panel.anchor = -1;
    select(session, look.selected);
  }
  draw_graph_export(context, panel.tools, [&]() -> WholePainter {
    return [scene = panel.shown, document = session.document,
            whole = viz::SegmentLook{look.step, look.selected, look.part}](const viz::Palette& palette) {
      return viz::paint_segments(*scene, document->compilation, whole, palette);
    };
  });
  draw_graph_search(context, panel.tools, panel.canvas, &graph);
}

void take_scene(SegmentsPanel& panel, const SharedDocument& document,
                std::shared_ptr<const viz::SegmentScene> scene) {
  const int anchor = std::exchange(panel.anchor, -1);
  if (anchor >= 0 && document == panel.shown_document) {
    keep_in_place(panel.canvas, scene->placement.size, panel.shown->frames[anchor].area.min,
                  scene->frames[anchor].area.min);
    panel.canvas.reveal_areas = {scene->frames[anchor].area};
  } else {
    const bool resized = is_news(panel.canvas.picture.size, scene->placement.size);
    if (resized) panel.canvas.reveal_areas = viz::opening_areas(*scene);
    panel.revision = -1;
  }
  panel.shown = std::move(scene);
  panel.shown_document = document;
}

void follow_click(const Context& context, SegmentsPanel& panel, const viz::Hotspot& hit) {
  Session& session = context.session;
  const bool on_segment = hit.part.kind == viz::SegmentPart::Kind::Segment;
  const bool twice = ImGui::GetIO().MouseClickedLastCount[ImGuiMouseButton_Left] == 2;
  if (on_segment && hit.folds != twice) {
    session.expanded.at(hit.part.index).flip();
    panel.anchor = hit.part.index;
    context.workspace.moving = true;
  }
  if (hit.folds) return;
  select_part(session, hit.part, hit.tensor);
  if (hit.part.valid()) bring_forward(context.workspace, Panel::Why);
  if (hit.part.kind != viz::SegmentPart::Kind::Cut)
    panel.revision = session.revision;  // It stays under the mouse.
}

}  // namespace

void draw_segments(const Context& context, SegmentsPanel& panel) {
  Session& session = context.session;
  const auto* scene = panel.scene.get(session.jobs, {session.document, session.expanded}, lay_out_segments);
  if (scene != nullptr && scene->error) {
    return padded([&] { notice(context, "Compilation did not get this far", *scene->error); });
  }
  if (scene != nullptr && scene->value != panel.shown) take_scene(panel, session.document, scene->value);
  if (panel.shown_document != session.document) {
    return padded([&] { paragraph(context.colours.muted, "Laying out the graph…"); });
  }
  padded([&] { draw_toolbar(context, panel, scene == nullptr); });

  viz::SegmentLook look{session.step, session.selection.tensor, session.selection.part};
  if (is_news(panel.revision, session.revision)) {
    std::vector<Rect> areas =
        viz::areas_of_interest(*panel.shown, session.compilation(), look, session.attention.valid());
    if (!areas.empty()) panel.canvas.reveal_areas = std::move(areas);
  }
  const auto repaint = [&](const Rect& sight, bool lettered) {
    look.sight = sight;
    look.lettered = lettered;
    return viz::paint_segments(*panel.shown, session.compilation(), look, context.colours);
  };
  const auto hit = draw_canvas(context, panel.canvas,
                               {.repaint = repaint, .tools = [&] { draw_tools(context, panel, look); }});
  if (hit) follow_click(context, panel, *hit);
}

}  // namespace fusestep::window
