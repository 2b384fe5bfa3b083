#include "app/window/panels/cuda.h"

#include <fmt/format.h>

#include "app/window/widgets/controls.h"
#include "engine/support/containers.h"

namespace fusestep::window {
namespace {

/// A saved run may have run other code than the generated one, and then that is what must be shown.
CudaSource source_of(const Document& document, int segment) {
  const CudaSource& generated = document.compilation.segments[segment].cuda;
  const auto saved = document.saved_kernels.find(segment);
  if (saved == document.saved_kernels.end()) return generated;
  return {saved->second.text, generated.kernel_line};
}

void open_segment(CudaPanel& panel, const SharedDocument& document, int segment) {
  if (panel.document == document && panel.segment == segment) return;
  panel.document = document;
  panel.segment = segment;
  panel.source = source_of(*document, segment);
  panel.code.show(cuda_listing(panel.source.text));
  panel.code.top_line = panel.source.kernel_line;
}

void light_lines(const Context& context, CudaPanel& panel) {
  const Session& session = context.session;
  const TensorId stepped = main_subject(session).origin;
  const std::vector<TensorId>& origins = panel.source.origins;
  CodeView& code = panel.code;
  code.lit.clear();
  code.lit_name = session.selection.tensor.name;
  for (int line = length(origins); line > 0; --line) {
    const TensorId origin = origins[line - 1];
    if (!origin.valid()) continue;
    if (origin == stepped) code.lit[line] = context.colours.step;
    if (origin == session.selection.tensor.origin) code.lit[line] = context.colours.selection;
    if (origin == session.attention.origin) code.reveal_line = line;
  }
}

void draw_toolbar(const Context& context, CudaPanel& panel) {
  const Compilation& compilation = context.session.compilation();
  const auto title = [&](int segment) {
    return fmt::format("Segment {}: {}", segment, compilation.segmentation->segments.at(segment).scheduler);
  };
  menu(context, "segment", title(panel.segment), [&] {
    for (int segment = 0; segment < length(compilation.segments); ++segment) {
      if (!menu_item(context, title(segment), segment == panel.segment)) continue;
      open_segment(panel, panel.document, segment);
      light_lines(context, panel);
    }
  });
  const CompiledSegment& segment = compilation.segments[panel.segment];
  if (panel.source.text.empty()) return;
  if (next_button(context, "Copy", {.tip = "Copy the whole file, device helpers included"})) {
    ImGui::SetClipboardText(panel.source.text.c_str());
  }
  const std::string shape = viz::launch_text(segment.launch, compilation.bindings);
  const Point after{ImGui::GetItemRectMax().x + px(8),
                    ImGui::GetItemRectMin().y + ImGui::GetStyle().FramePadding.y};
  const bool fits = after.x + width_of(shape) < ImGui::GetWindowPos().x + ImGui::GetWindowWidth();
  if (fits) put_text(after, context.colours.muted, shape);
  if (panel.document->saved_kernels.contains(panel.segment)) {
    paragraph(context.colours.step, "The saved run ran this code in place of fusestep's.");
  }
}

void draw_absence(const Context& context, bool is_view = false) {
  if (is_view)
    return paragraph(context.colours.muted,
                     "A view has no kernel: it only gives other strides to what is in memory.");
  const auto& error = context.session.compilation().error;
  if (error) return notice(context, "There is no kernel", *error);
  paragraph(context.colours.muted, "Nothing is left for a kernel to compute here.");
}

viz::TensorRef tensor_at(const Session& session, const CudaPanel& panel, const CodeClick& click) {
  const Graph& graph = session.compilation().segments[panel.segment].schedule.graph();
  const TensorId named = viz::tensor_named(graph, click.name);
  if (named.valid()) return viz::ref_of(graph, named);
  const std::vector<TensorId>& origins = panel.source.origins;
  if (click.line > length(origins) || !origins[click.line - 1].valid()) return {};
  return viz::ref_of(session.compilation().script->graph, origins[click.line - 1]);
}

}  // namespace

void draw_cuda(const Context& context, CudaPanel& panel) {
  Session& session = context.session;
  if (session.compilation().segments.empty()) return padded([&] { draw_absence(context); });
  if (is_news(panel.revision, session.revision)) {
    open_segment(panel, session.document, std::max(session.moment.segment, 0));
    light_lines(context, panel);
  }
  padded([&] { draw_toolbar(context, panel); });
  const bool is_view = !session.compilation().segmentation->segments.at(panel.segment).has_kernel();
  if (panel.source.text.empty()) return padded([&] { draw_absence(context, is_view); }, true);
  const auto click = draw_code(context, panel.code);
  if (!click) return;
  select(session, tensor_at(session, panel, *click));
  panel.revision = session.revision;
  light_lines(context, panel);
  panel.code.reveal_line = 0;  // The text stays under the mouse.
}

}  // namespace fusestep::window
