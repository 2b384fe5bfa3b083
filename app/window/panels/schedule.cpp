#include <fmt/format.h>
#include <imgui.h>

#include "app/window/panels/panels.h"
#include "app/window/widgets/controls.h"
#include "app/window/widgets/loop_picker.h"
#include "engine/ir/printer.h"
#include "engine/support/containers.h"

namespace fusestep::window {
namespace {

using Kind = ScheduleCall::Kind;

/// The buttons and menus that act on one loop of one tensor.
class LoopEditor {
 public:
  LoopEditor(const Context& context, const Graph& graph, PickedLoop picked)
      : context_(context), graph_(graph), tensor_(picked.tensor), loop_(picked.position) {}

  void draw_transforms(std::int64_t& factor) {
    const bool has_next = loop_ >= 0 && loop_ + 1 < length(graph_[tensor_].loop);
    if (button(context_, "Split", {"Split the loop; the inner part gets the factor", loop_ >= 0})) {
      apply({.kind = Kind::Split, .axes = {loop_}, .factor = factor}, loop_);
    }
    ImGui::SameLine(0, px(2));
    if (button(context_, "Outer", {"Split the loop; the outer part gets the factor", loop_ >= 0})) {
      apply({.kind = Kind::Split, .axes = {loop_}, .factor = factor, .inner = false}, loop_);
    }
    ImGui::SameLine(0, px(2));
    ImGui::SetNextItemWidth(px(48));
    ImGui::InputScalar("##factor", ImGuiDataType_S64, &factor);
    context_.mark_last_item("factor");
    tip("The factor");
    if (next_button(context_, "Merge", {"Merge the loop with the next one", has_next})) {
      apply({.kind = Kind::Merge, .axes = {loop_, loop_ + 1}}, loop_);
    }
    if (next_button(context_, "←###outwards", {"Reorder: move the loop outwards", loop_ > 0}))
      move_to(loop_ - 1);
    ImGui::SameLine(0, px(2));
    if (button(context_, "→###inwards", {"Reorder: move the loop inwards", has_next})) move_to(loop_ + 1);
  }

  void draw_menus() {
    menu(context_, "Bind", "Bind", [&] { draw_bindings(); });
    continue_line(button_width("Compute at ▾"));
    menu(context_, "Compute at", "Compute at", [&] { draw_positions(); });
    continue_line(button_width("More ▾"));
    menu(context_, "More", "More", [&] { draw_others(); });
  }

 private:
  /// `loop` is the one that is picked afterwards.
  void apply(ScheduleCall call, int loop) {
    Session& session = context_.session;
    if (call.kind != Kind::InlineMost) call.tensor = session.editor.call_id(tensor_);
    session.editor.append(session.jobs, std::move(call));
    select_loop(session, viz::ref_of(graph_, tensor_), std::max(loop, 0));
  }

  void move_to(int position) { apply({.kind = Kind::Reorder, .moves = {{loop_, position}}}, position); }

  void draw_bindings() {
    using enum ParallelType;
    if (loop_ < 0) return caption(context_.colours.muted, "It has no loops.");
    for (const ParallelType type : {Serial, BIDx, BIDy, BIDz, TIDx, TIDy, TIDz, Unroll, Vectorize}) {
      if (menu_item(context_, std::string(name_of(type)), graph_[tensor_].loop[loop_].parallel == type)) {
        apply({.kind = Kind::Parallelize, .axes = {loop_}, .parallel = type}, loop_);
      }
    }
  }

  void draw_positions() {
    const std::vector<TensorId> consumers = Dataflow(graph_).consumers[tensor_];
    if (consumers.empty()) caption(context_.colours.muted, "It has no consumer.");
    for (const TensorId consumer : consumers) {
      const std::vector<AxisId> loops = loop_axes(graph_[consumer]);
      for (int position = 1; position <= length(loops); ++position) {
        const bool picked =
            menu_item(context_, fmt::format("{}, position {}", graph_[consumer].name, position));
        ImGui::SameLine();
        ImGui::TextDisabled("inside %s", axis_name(graph_, loops[position - 1]).c_str());
        if (!picked) continue;
        apply({.kind = Kind::ComputeAt,
               .other = context_.session.editor.call_id(consumer),
               .position = position},
              loop_);
      }
    }
  }

  void draw_others() {
    const auto offer = [&](const std::string& label, const ScheduleCall& call) {
      if (menu_item(context_, label)) apply(call, loop_);
    };
    offer("Transform all tensors like this one", {.kind = Kind::TransformLike});
    offer("Bind all tensors like this one", {.kind = Kind::ParallelizeLike});
    offer("Inline all tensors as far as is legal", {.kind = Kind::InlineMost});
    ImGui::Separator();
    offer("Cache after", {.kind = Kind::CacheAfter});
    offer("Cache before", {.kind = Kind::CacheBefore});
    if (loop_ >= 0 && graph_[graph_[tensor_].loop[loop_].axis].is_reduction()) {
      offer("Rfactor this loop", {.kind = Kind::Rfactor, .axes = {loop_}});
    }
    ImGui::Separator();
    for (const MemoryType memory : {MemoryType::Local, MemoryType::Shared, MemoryType::Global}) {
      offer(fmt::format("Keep in {} memory", name_of(memory)),
            {.kind = Kind::SetMemoryType, .memory = memory});
    }
  }

  const Context& context_;
  const Graph& graph_;
  TensorId tensor_;
  int loop_;
};

void draw_history_buttons(const Context& context, SchedulePanel& panel) {
  ScheduleEditor& editor = context.session.editor;
  if (button(context, "Undo", {"Ctrl+Z", editor.can_undo()})) editor.undo();
  ImGui::SameLine(0, px(2));
  if (button(context, "Redo", {"Ctrl+Shift+Z", editor.can_redo()})) editor.redo();
  if (editor.graph() == nullptr) return;
  continue_line(button_width("Export ▾"));
  menu(context, "Export", "Export", [&] {
    draw_script_export(context, panel.exporter, "Save the fusion and this schedule as a script",
                       "_scheduled.py", [&] { return editor.script(); });
  });
}

void draw_calls(const Context& context, SchedulePanel& panel) {
  Session& session = context.session;
  const std::vector<ScheduleCall>& calls = session.editor.calls();
  if (calls.empty())
    return paragraph(context.colours.faint, "No calls yet: each tensor has serial loops of its own.");
  const FontScope font(context.theme.code, kCodeSize);
  ImGui::BeginChild("calls", {0, std::max(ImGui::GetContentRegionAvail().y, px(60))});
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {px(4), 0});
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, px(3));
  for (int index = 0; index < length(calls); ++index) {
    if (button(context, fmt::format("×###remove {}", index),
               {"Remove this call", session.editor.can_remove(index)})) {
      session.editor.remove(session.jobs, index);
    }
    ImGui::SameLine();
    paragraph(calls[index].source.known() ? context.colours.muted : context.colours.text,
              session.editor.call_text(calls[index]));
  }
  ImGui::PopStyleVar(2);
  if (is_news(panel.calls_seen, calls.size())) ImGui::SetScrollHereY(1);
  ImGui::EndChild();
}

void draw_trouble(const Context& context) {
  const ScheduleEditor& editor = context.session.editor;
  const auto& error = editor.document()->compilation.error;
  if (editor.refusal()) {
    notice(context, "Refused", *editor.refusal());
  } else if (error && editor.edited()) {
    notice(context, context.colours.step, "No kernel yet", {error->what(), error->hint});
  }
}

void draw_invitation(const Context& context, SchedulePanel& panel) {
  Session& session = context.session;
  const Compilation& compilation = session.compilation();
  if (!compilation.concrete || compilation.concrete->outputs.empty()) {
    return paragraph(context.colours.muted, "There is no fusion to schedule.");
  }
  paragraph(context.colours.muted,
            "fusestep schedules this fusion automatically. You can write a schedule of your own "
            "instead, with the whole fusion as one kernel.");
  if (button(context, "Start an empty schedule", {.tint = context.colours.selection}))
    session.editor.start_empty(session.jobs);
  if (session.editor.can_redo()) draw_history_buttons(context, panel);
  draw_trouble(context);
}

void draw_contents(const Context& context, SchedulePanel& panel) {
  const ScheduleEditor& editor = context.session.editor;
  const Graph* graph = editor.graph();
  if (graph == nullptr) return draw_invitation(context, panel);
  const PickedLoop picked = draw_loop_picker(context, *graph);
  if (picked.tensor.valid() && editor.call_id(picked.tensor).valid()) {
    LoopEditor loop_editor(context, *graph, picked);
    loop_editor.draw_transforms(panel.factor);
    loop_editor.draw_menus();
  } else {
    paragraph(context.colours.muted, "A script has no name for this tensor, so no call can change it.");
  }
  draw_history_buttons(context, panel);
  draw_trouble(context);
  if (editor.graph() != nullptr) draw_calls(context, panel);
}

}  // namespace

void draw_schedule(const Context& context, SchedulePanel& panel) {
  padded([&] { draw_contents(context, panel); }, true);
}

}  // namespace fusestep::window
