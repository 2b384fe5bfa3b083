#include <fmt/format.h>

#include "app/window/panels/panels.h"
#include "app/window/widgets/controls.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"

namespace fusestep::window {
namespace {

void draw_cut(const Context& context, const Segmentation& segmentation, const Cut& cut) {
  {
    const FontScope font(context.theme.bold, kTextSize);
    caption(context.colours.bad, fmt::format("Cut from segment {} to {}", cut.from, cut.to));
  }
  for (const TensorId tensor : cut.tensors) {
    const FontScope font(context.theme.code, kCodeSize);
    if (next_button(context, segmentation.graph[tensor].name)) {
      select(context.session, viz::ref_of(segmentation.graph, tensor));
    }
  }
  paragraph(context.colours.text, cut.reason);
}

void draw_shape_cut(const Context& context, const ComputedShape& shape) {
  {
    const FontScope font(context.theme.bold, kTextSize);
    caption(context.colours.bad, "Cut after the shape " + shape.name);
  }
  paragraph(context.colours.text, cut_reason(shape));
}

void draw_cuts(const Context& context, const Segmentation& segmentation) {
  const std::vector<ComputedShape>& shapes = context.session.compilation().shapes;
  paragraph(context.colours.muted,
            fmt::format("fusestep makes {} of this fusion{}; nvFuser may cut it differently.",
                        counted(length(segmentation.segments), "segment"),
                        shapes.empty() ? "" : ", after computing " + counted(length(shapes), "shape")));
  for (const ComputedShape& shape : shapes) draw_shape_cut(context, shape);
  for (int index = 0; index < length(segmentation.cuts); ++index) {
    ImGui::PushID(index);
    draw_cut(context, segmentation, segmentation.cuts[index]);
    ImGui::PopID();
  }
}

}  // namespace

void draw_segments(const Context& context, TensorGraphPanel& panel) {
  const auto& segmentation = context.session.compilation().segmentation;
  const size_t shapes = context.session.compilation().shapes.size();
  const float wanted = segmentation ? px(40) + px(68) * float(segmentation->cuts.size() + shapes) : 0;
  const float reserved = std::min(wanted, ImGui::GetContentRegionAvail().y * 0.28F);
  draw_tensor_graph(context, panel, reserved, [](const SharedDocument& document, const std::stop_token&) {
    return viz::segment_scene(document->compilation);
  });
  if (segmentation) padded([&] { draw_cuts(context, *segmentation); }, true);
}

}  // namespace fusestep::window
