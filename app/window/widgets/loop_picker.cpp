#include "app/window/widgets/loop_picker.h"

#include <fmt/format.h>

#include "app/window/widgets/controls.h"
#include "engine/ir/printer.h"
#include "engine/support/containers.h"
#include "viz/sizes.h"

namespace fusestep::window {
namespace {

PickedLoop loop_in_hand(const Session& session, const Graph& graph) {
  const TensorId tensor = tensor_in_hand(session, graph);
  if (!tensor.valid()) return {};
  return {tensor, std::min(session.selection.loop, length(graph[tensor].loop) - 1)};
}

}  // namespace

PickedLoop draw_loop_picker(const Context& context, const Graph& graph) {
  Session& session = context.session;
  const PickedLoop shown = loop_in_hand(session, graph);
  const TensorId id = shown.tensor;
  if (!id.valid()) return {};
  // Selecting may replace the session's graph, which `graph` can be, so it waits until the end.
  viz::TensorRef picked_tensor;
  int picked_loop = -1;

  const Tensor& tensor = graph[id];
  const FontScope font(context.theme.code, kCodeSize);
  menu(context, "tensor", tensor.name, [&] {
    for (const TensorId each : Dataflow(graph).order) {
      if (menu_item(context, graph[each].name, each == id)) picked_tensor = viz::ref_of(graph, each);
    }
  });
  for (int index = 0; index < length(tensor.loop); ++index) {
    const LoopAxis& loop = tensor.loop[index];
    const std::string label =
        fmt::format("{} {}###loop {}", axis_name(graph, loop.axis),
                    viz::extent_text(graph[loop.axis], session.compilation().bindings), index);
    const std::string about =
        fmt::format("Loop {}: {}, {}", index, name_of(graph[loop.axis].kind), name_of(loop.parallel));
    if (next_button(context, label,
                    {.tip = about, .tint = index == shown.position ? context.colours.selection : Colour{}})) {
      picked_loop = index;
    }
    if (loop.parallel == ParallelType::Serial) continue;
    const Point corner = point(ImGui::GetItemRectMax());
    fill({{ImGui::GetItemRectMin().x + px(4), corner.y - px(2)}, corner - Point{px(4), 0}},
         context.colours.of(loop.parallel));
  }

  if (picked_loop >= 0) select_loop(session, viz::ref_of(graph, id), picked_loop);
  if (picked_tensor.valid()) select(session, picked_tensor);
  return loop_in_hand(session, graph);
}

}  // namespace fusestep::window
