#include "app/window/widgets/tensor_picker.h"

#include <fmt/format.h>
#include <imgui_stdlib.h>

#include "app/window/widgets/controls.h"
#include "app/window/widgets/tensor_panes.h"
#include "engine/pipeline/tensor_values.h"
#include "engine/support/containers.h"
#include "viz/sizes.h"
#include "viz/text.h"

namespace fusestep::window {
namespace {

using Entry = TensorPicker::Entry;

constexpr int kRowsShown = 14;

bool is_wrong(const RunResult& result, TensorId tensor) {
  const auto fails = [&](const OutputResult& output) {
    return output.tensor == tensor && !output.comparison.passed();
  };
  return (result.first_divergence && result.first_divergence->tensor == tensor) ||
         std::ranges::any_of(result.outputs, fails);
}

std::string shape_text(const Compilation& compilation, TensorId tensor) {
  const TensorId concrete = compilation.concrete_ids[tensor];
  return concrete.valid() ? viz::type_text(*compilation.concrete, concrete, compilation.bindings)
                          : std::string(name_of(compilation.script->graph[tensor].type));
}

/// A tensor of exactly that name comes first.
std::vector<const Entry*> matches(const TensorPicker& picker) {
  const auto alike = [](unsigned char left, unsigned char right) {
    return std::tolower(left) == std::tolower(right);
  };
  std::vector<const Entry*> found;
  for (const Entry& entry : picker.entries) {
    if (picker.search.empty() || !std::ranges::search(entry.text, picker.search, alike).empty())
      found.insert(entry.name == picker.search ? found.begin() : found.end(), &entry);
  }
  return found;
}

const Entry* draw_entries(const Context& context, const std::vector<const Entry*>& entries, TensorId shown,
                          float width) {
  const Entry* picked = nullptr;
  ImGui::BeginChild("entries", {width, float(std::clamp(length(entries), 1, kRowsShown)) *
                                           ImGui::GetTextLineHeightWithSpacing()});
  if (entries.empty()) paragraph(context.colours.muted, "No tensor matches.");
  ImGuiListClipper clipper;
  for (clipper.Begin(length(entries)); clipper.Step();) {
    for (int index = clipper.DisplayStart; index < clipper.DisplayEnd; ++index) {
      const Entry& entry = *entries[index];
      ImGui::PushStyleColor(ImGuiCol_Text, im(entry.wrong ? context.colours.bad : context.colours.text));
      if (ImGui::Selectable(fmt::format("{}##{}", entry.text, index).c_str(), entry.tensor == shown))
        picked = &entry;
      ImGui::PopStyleColor();
      context.mark_last_item("tensor " + entry.name);
    }
  }
  ImGui::EndChild();
  return picked;
}

}  // namespace

TensorPicker list_tensors(const Compilation& compilation, const ObservedRun& run) {
  const Graph& script = compilation.script->graph;
  const IdVector<TensorId, ValueSource> sources = value_sources(compilation, run);
  const auto rank = [&](TensorId tensor) { return is_output(script, tensor) ? -1 : int(sources[tensor]); };
  std::vector<TensorId> tensors = script.tensors.ids();
  std::ranges::stable_sort(tensors, {}, rank);
  TensorPicker picker;
  for (const TensorId tensor : tensors) {
    constexpr std::array kSources = {"input", "device", "reference"};
    const bool wrong = is_wrong(run.result, tensor);
    const char* blame = sources[tensor] == ValueSource::Device ? ", wrong" : ", wrong on the device";
    const std::string text = fmt::format(
        "{:<14} {:<16} {:<26} {}{}{}", script[tensor].name, viz::elide(script[tensor].op.label, 16),
        shape_text(compilation, tensor), kSources.at(size_t(sources[tensor])),
        is_output(script, tensor) ? ", output" : "", wrong ? blame : "");
    picker.entries.push_back({tensor, script[tensor].name, text, wrong});
  }
  return picker;
}

void draw_tensor_picker(const Context& context, TensorPicker& picker, TensorId shown) {
  menu(context, "tensor", context.session.compilation().script->graph[shown].name, [&] {
    const FontScope font(context.theme.code, kDetailSize);
    const float width = width_of("0") * 90;
    if (ImGui::IsWindowAppearing()) {
      picker.search.clear();
      ImGui::SetKeyboardFocusHere();
    }
    ImGui::SetNextItemWidth(width);
    const bool entered = ImGui::InputTextWithHint("##search", "Search by name, op, type or source",
                                                  &picker.search, ImGuiInputTextFlags_EnterReturnsTrue);
    context.mark_last_item("search");
    const std::vector<const Entry*> entries = matches(picker);
    const Entry* picked = draw_entries(context, entries, shown, width);
    if (entered && !entries.empty()) picked = entries.front();
    if (picked == nullptr) return;
    select(context.session, {picked->name, picked->tensor});
    ImGui::CloseCurrentPopup();
  });
}

}  // namespace fusestep::window
