#include "app/window/widgets/tensor_export.h"

#include <fmt/format.h>
#include <imgui_stdlib.h>

#include <filesystem>

#include "app/window/widgets/controls.h"
#include "engine/data/npy.h"
#include "engine/support/containers.h"

namespace fusestep::window {
namespace {

using viz::Layer;

/// The name says where the values came from, since the file cannot.
std::string suggested_path(const TensorValues& tensor, Layer layer) {
  constexpr std::array kSources = {"input", "device", "reference"};
  const char* source = layer == Layer::Values      ? kSources.at(size_t(tensor.source))
                       : layer == Layer::Reference ? "reference"
                                                   : "difference";
  return fmt::format("{}_{}.npy", tensor.name, source);
}

void draw_outcome(const Context& context, const TensorExport& state) {
  std::error_code ignored;
  if (state.task.busy()) {
    paragraph(context.colours.muted, "Saving…");
  } else if (state.saved.error) {
    paragraph(context.colours.bad, state.saved.error->what());
    context.mark_last_item("not saved");
  } else if (state.saved.value) {
    paragraph(context.colours.good,
              "Saved " + std::filesystem::absolute(*state.saved.value, ignored).string());
  }
}

}  // namespace

void draw_tensor_export(const Context& context, TensorExport& state,
                        const std::shared_ptr<const viz::TensorSurvey>& survey) {
  if (auto finished = state.task.take()) state.saved = std::move(*finished);
  const TensorValues& tensor = survey->tensor;
  std::vector<std::string> labels;
  for (const Layer layer : viz::layers_of(tensor))
    labels.push_back(fmt::format("{0}###save {0}", viz::title_of(tensor, layer)));
  if (state.layer >= length(labels)) state.layer = 0;
  caption(context.colours.muted, fmt::format("Save all of {} as .npy", tensor.name));
  if (choice(context, labels, state.layer) || ImGui::IsWindowAppearing()) {
    state.path = suggested_path(tensor, Layer(state.layer));
    state.saved = {};
  }
  ImGui::SetNextItemWidth(px(380));
  ImGui::InputText("##path", &state.path);
  context.mark_last_item("path");

  std::error_code ignored;
  const bool own = state.task.busy() || (state.saved.value && *state.saved.value == state.path);
  const bool replaces = !own && std::filesystem::exists(state.path, ignored);
  const ButtonStyle style{.enabled = !state.path.empty() && !state.task.busy(),
                          .tint = replaces ? context.colours.bad : context.colours.selection};
  if (button(context, replaces ? "Replace the file" : "Save", style)) {
    state.task.start(context.session.jobs,
                     [survey, layer = Layer(state.layer), path = state.path](const std::stop_token&) {
                       write_npy(path, viz::layer_tensor(survey->tensor, layer));
                       return path;
                     });
  }
  draw_outcome(context, state);
}

}  // namespace fusestep::window
