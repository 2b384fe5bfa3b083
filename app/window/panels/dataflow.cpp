#include "app/window/panels/dataflow.h"

#include "app/window/widgets/controls.h"

namespace fusestep::window {

void draw_dataflow(const Context& context, DataflowPanel& panel) {
  Session& session = context.session;
  const auto* scene = panel.scene.get(session.jobs, session.document,
                                      [](const SharedDocument& document, const std::stop_token&) {
                                        return viz::dataflow_scene(document->compilation);
                                      });
  if (scene != nullptr && scene->error) {
    return padded([&] { notice(context, "Compilation did not get this far", *scene->error); });
  }
  if (scene == nullptr && panel.canvas.picture.shapes.empty()) {
    return padded([&] { paragraph(context.colours.muted, "Laying out the graph…"); });
  }
  if (scene != nullptr && is_news(panel.revision, session.revision)) {
    viz::Highlights highlights{session.selection.tensor,
                               viz::subjects_at(session.compilation(), session.step)};
    panel.canvas.picture = viz::paint_dataflow(*scene->value, highlights, context.colours);
    panel.canvas.reveal = session.attention.valid() ? session.attention : main_subject(session);
  }
  if (const auto hit = draw_canvas(context, panel.canvas)) select(session, hit->tensor);
}

}  // namespace fusestep::window
