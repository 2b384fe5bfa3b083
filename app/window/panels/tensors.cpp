#include "app/window/panels/tensors.h"

#include <fmt/format.h>

#include "app/window/hunt_commands.h"
#include "app/window/outdated.h"
#include "app/window/panels/tensors_state.h"
#include "app/window/widgets/controls.h"
#include "app/window/widgets/finding_list.h"
#include "engine/ir/plain_sizes.h"
#include "engine/pipeline/partial/partial_run.h"
#include "engine/support/containers.h"

namespace fusestep::window {
namespace {

std::vector<std::string> failure_lines(const RunResult& result) {
  std::vector<std::string> lines;
  if (const auto& first = result.first_divergence)
    lines.push_back(
        fmt::format("First wrong value: {}{}", first->name, mismatch_text(first->mismatch, first->type)));
  for (const OutputResult& output : result.outputs) {
    if (!output.comparison.problem.empty())
      lines.push_back(fmt::format("{}: {}", output.name, output.comparison.problem));
  }
  return lines;
}

void draw_verdict(const Context& context, const ObservedRun& run) {
  const RunResult& result = run.result;
  std::vector<std::string> lines = failure_lines(result);
  lines.push_back(fmt::format(
      "{} {}. {}", run.recorded ? "Recorded on:" : "Device:", result.device_description, result.scope));
  for (const std::string& note : result.notes) lines.push_back("Note: " + note);
  const FontScope font(context.theme.text, kDetailSize);
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, px(3));
  if (is_outdated(context.session, result)) {
    notice(context, context.colours.muted, "Before your last edit: " + result.verdict, lines);
  } else {
    notice(context, result.ok ? context.colours.good : context.colours.bad, result.verdict, lines);
  }
  if (result.diagnosis && button(context, "Trace it to its cause###hunt"))
    show_hunt(context, HuntTool::Divergence);
  draw_findings(context, result);
  if (!result.warnings.empty()) notice(context, context.colours.step, "Warning", result.warnings);
  ImGui::PopStyleVar();
  ImGui::Spacing();
}

/// A cache, or another tensor that a pass made, has the values of the script's tensor that it stands for.
TensorId script_tensor(const Graph& script, const viz::TensorRef& ref) {
  const bool has_origin = ref.origin.valid() && contains(script.tensors.ids(), ref.origin);
  if (has_origin && script[ref.origin].name == ref.name) return ref.origin;
  const TensorId named = ref.valid() ? viz::tensor_named(script, ref.name) : TensorId{};
  return named.valid() || !has_origin ? named : ref.origin;
}

void forget_histories(TensorInspector& inspector) {
  inspector.history.job.clear();
  inspector.history.trail.clear();
  inspector.owners.job.clear();
}

/// A mismatch takes the selection, except from a saved run that was opened on a tensor.
void open_run(Session& session, TensorsState& state) {
  const ObservedRun& run = *session.runner.observed();
  state.run = session.runner.observed();
  state.picker = run.result.partial ? TensorPicker{} : list_tensors(session.compilation(), run);
  forget_histories(state.inspector);
  state.shown = state.picker.entries.empty() ? TensorId{} : state.picker.entries.front().tensor;
  state.selected = {};
  state.due_index.reset();
  const std::optional<Divergence>& first = run.result.first_divergence;
  const viz::TensorRef& selected = session.selection.tensor;
  if (!first || (run.recorded && selected.valid() && selected.name != first->name)) return;
  select(session, {first->name, first->tensor});
  state.due_index = first->mismatch.index;
}

/// A saved run's divergence is only what its file says, so the index may not fit.
void go_to_due_element(TensorsState& state, const Shape& sizes) {
  const std::optional<Shape> index = std::exchange(state.due_index, std::nullopt);
  const auto inside = [](std::int64_t entry, std::int64_t size) { return entry >= 0 && entry < size; };
  if (index && std::ranges::equal(*index, sizes, inside))
    jump_to(state.inspector, sizes, row_major_position(*index, sizes));
}

void draw_tensor(const Context& context, TensorsState& state) {
  TensorLoader& loader = state.loader;
  loader.follow(context.session, state.shown);
  draw_tensor_picker(context, state.picker, state.shown);
  if (const auto& survey = loader.loaded().value) {
    go_to_due_element(state, survey->tensor.values->sizes);
    draw_tensor_inspector(context, state.inspector, survey);
  } else if (loader.busy()) {
    ImGui::SameLine();
    draw_job_progress(context, loader.progress(), "Cancel", [&] { loader.cancel(); });
  } else if (loader.loaded().error) {
    notice(context, "The tensor cannot be shown", *loader.loaded().error);
  } else if (next_button(context, "Evaluate", {.tip = "It was cancelled."})) {
    loader.retry();
  }
}

/// Turns to the element that a link in the history leads to.
void follow_history_link(Session& session, TensorsState& state) {
  const std::optional<ElementRef> wanted = std::exchange(state.inspector.history.wanted, std::nullopt);
  if (!wanted) return;
  state.shown = viz::tensor_named(session.compilation().script->graph, wanted->tensor);
  select(session, {wanted->tensor, state.shown});
  state.selected = session.selection.tensor;
  state.due_index = wanted->index;
}

void follow_element_request(Session& session, TensorsState& state) {
  const std::optional<ElementRequest> wanted = std::exchange(session.element_request, std::nullopt);
  if (!wanted) return;
  state.shown = wanted->tensor;
  select(session, {session.compilation().script->graph[state.shown].name, state.shown});
  state.selected = session.selection.tensor;
  state.due_index = wanted->index;
}

void draw_run(const Context& context, TensorsState& state) {
  Session& session = context.session;
  if (state.run.lock() != session.runner.observed()) open_run(session, state);
  if (const RunResult& result = session.runner.observed()->result; result.partial) {
    draw_verdict(context, *session.runner.observed());
    for (const std::string& line : partial_lines(*result.partial)) paragraph(context.colours.text, line);
    return paragraph(context.colours.muted,
                     "Only some blocks ran, so there are no whole tensors to look into.");
  }
  follow_history_link(session, state);
  follow_element_request(session, state);
  if (is_news(state.selected, session.selection.tensor)) {
    const TensorId tensor = script_tensor(session.compilation().script->graph, state.selected);
    if (tensor.valid()) state.shown = tensor;
    const std::optional<Divergence>& first = session.runner.observed()->result.first_divergence;
    if (!first || first->tensor != state.shown) state.due_index.reset();
  }
  draw_verdict(context, *session.runner.observed());
  if (!state.shown.valid()) return;
  const std::string& name = session.compilation().script->graph[state.shown].name;
  if (state.selected.valid() && state.selected.name != name)
    paragraph(context.colours.muted,
              fmt::format("{} is not a tensor of the script. This is {}.", state.selected.name, name));
  draw_tensor(context, state);
}

void draw_contents(const Context& context, TensorsState& state) {
  if (context.session.runner.observed()) return draw_run(context, state);
  state.loader.clear();
  forget_histories(state.inspector);
  state.inspector.heat_map.requested.reset();
  state.inspector.heat_map.picture.reset();
  draw_missing_run(context, "Run the kernels to look into any tensor, beside the reference's values.");
}

}  // namespace

TensorsPanel::TensorsPanel() : state(std::make_unique<TensorsState>()) {}
TensorsPanel::~TensorsPanel() = default;

void draw_tensors(const Context& context, TensorsPanel& panel) {
  padded([&] { draw_contents(context, *panel.state); }, true);
}

}  // namespace fusestep::window
