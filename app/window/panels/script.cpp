#include "app/window/panels/script.h"

#include <fmt/format.h>

#include "app/window/widgets/controls.h"

namespace fusestep::window {
namespace {

int line_of(const Compilation& compilation, TensorId origin) {
  return compilation.script && origin.valid() ? compilation.script->graph[origin].position.line : 0;
}

/// Only the step or its ancestors can say which call of a schedule it belongs to.
int line_of_step(const Session& session) {
  const Compilation& compilation = session.compilation();
  for (const Step* step = session.current_step(); step != nullptr;
       step = viz::step_at(compilation, step->parent)) {
    if (step->position.known()) return step->position.line;
  }
  return line_of(compilation, main_subject(session).origin);
}

void light_lines(const Context& context, CodeView& code) {
  const Session& session = context.session;
  const Compilation& compilation = session.compilation();
  const int stepped = line_of_step(session);
  const int selected = line_of(compilation, session.selection.tensor.origin);
  code.lit.clear();
  code.lit[stepped] = context.colours.step;
  code.lit[selected] = context.colours.selection;
  code.lit_name = session.selection.tensor.name;
  code.reveal_line = session.attention.valid() || stepped == 0 ? selected : stepped;
  if (!compilation.error || !compilation.error->file.empty()) return;
  code.lit[compilation.error->position.line] = context.colours.bad;
  if (session.step == viz::last_step(compilation) && !session.attention.valid()) {
    code.reveal_line = compilation.error->position.line;
  }
}

/// The tensor whose name was clicked, or else the last one that the line defines.
viz::TensorRef tensor_at(const Session& session, const CodeClick& click) {
  if (!session.compilation().script) return {};
  const Graph& script = session.compilation().script->graph;
  for (const Graph* graph : {&script, &session.graph}) {
    const TensorId named = viz::tensor_named(*graph, click.name);
    if (named.valid()) return viz::ref_of(*graph, named);
  }
  viz::TensorRef defined;
  for (const TensorId tensor : script.tensors.ids()) {
    if (script[tensor].position.line == click.line) defined = viz::ref_of(script, tensor);
  }
  return defined;
}

void draw_banner(const Context& context) {
  const Session& session = context.session;
  const auto& error = session.compilation().error;
  if (session.editor.edited() && session.editor.graph() != nullptr) {
    padded([&] { paragraph(context.colours.muted, "As it was opened; the Schedule panel has your edits."); });
  } else if (error && error->position.known() && error->file.empty()) {
    padded([&] {
      paragraph(context.colours.bad,
                fmt::format("✗ Error at line {}, column {}", error->position.line, error->position.column));
    });
  }
}

}  // namespace

void draw_script(const Context& context, ScriptPanel& panel) {
  Session& session = context.session;
  if (panel.revision < 0) panel.code.show(python_listing(session.document->text));
  if (is_news(panel.revision, session.revision)) light_lines(context, panel.code);
  draw_banner(context);
  const auto click = draw_code(context, panel.code);
  if (!click) return;
  select(session, tensor_at(session, *click));
  panel.revision = session.revision;
  light_lines(context, panel.code);
  panel.code.reveal_line = 0;  // The text stays under the mouse.
}

}  // namespace fusestep::window
