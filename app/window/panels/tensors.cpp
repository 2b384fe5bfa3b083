#include "app/window/panels/tensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/window/widgets/controls.h"
#include "app/window/widgets/value_grid.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"
#include "viz/text.h"

namespace fusestep::window {
namespace {

using Values = TensorsPanel::Values;

constexpr int kFindingsShown = 4;

std::string short_text(Number number, DataType type) {
  return is_floating(type) ? fmt::format("{:.5g}", as_double(number))
                           : viz::elide(number_text(number, type), 11);
}

GridCell cell_of(const OutputResult& output, Values values, std::int64_t position) {
  const DataType type = output.values.type;
  const Number got = output.values.at(position);
  if (!output.comparison.problem.empty()) return {short_text(got, type), as_double(got)};
  const Number expected = output.expected.value.at(position);
  const Number shown = values == Values::Got         ? got
                       : values == Values::Reference ? expected
                                                     : Number{as_double(got) - as_double(expected)};
  return {short_text(shown, values == Values::Difference ? DataType::Double : type), as_double(shown),
          !output.expected.admits(position, got)};
}

std::string tip_of(const OutputResult& output, const RunResult& result, std::int64_t position) {
  const DataType type = output.values.type;
  std::string text =
      fmt::format("{}[{}]\n{}: {}", output.name, fmt::join(index_at(position, output.values.sizes), ", "),
                  result.device, number_text(output.values.at(position), type));
  if (!output.comparison.problem.empty()) return text;
  const Expected& expected = output.expected;
  return text + fmt::format("\nexpected: {}\npasses from {} to {}",
                            number_text(expected.value.at(position), type),
                            number_text(expected.low.at(position), type),
                            number_text(expected.high.at(position), type));
}

void draw_verdict(const Context& context, const RunResult& result) {
  std::vector<std::string> lines = {
      fmt::format("{} {}",
                  context.session.runner.recorded() ? "Recorded on:" : "Device:", result.device_description),
      result.scope};
  for (const std::string& note : result.notes) lines.push_back("Note: " + note);
  if (const auto& first = result.first_divergence) {
    lines.push_back(
        fmt::format("First wrong value: {}{}", first->name, mismatch_text(first->mismatch, first->type)));
  }
  for (int index = 0; index < std::min(length(result.findings), kFindingsShown); ++index) {
    const auto& [segment, finding] = result.findings[index];
    lines.push_back(fmt::format("{} in segment {}, CUDA line {}: {}", finding.kind, segment, finding.line,
                                finding.message));
  }
  if (length(result.findings) > kFindingsShown) {
    lines.push_back(
        fmt::format("…and {} more; `fusestep run` lists all.", length(result.findings) - kFindingsShown));
  }
  notice(context, result.ok ? context.colours.good : context.colours.bad, result.verdict, lines);
  if (!result.warnings.empty()) notice(context, context.colours.step, "Warning", result.warnings);
}

void draw_output_buttons(const Context& context, TensorsPanel& panel, const RunResult& result) {
  const FontScope font(context.theme.code, kCodeSize);
  std::vector<std::string> labels;
  for (const OutputResult& output : result.outputs) {
    labels.push_back(
        fmt::format("{} {}###output {}", output.comparison.passed() ? "✓" : "✗", output.name, labels.size()));
  }
  if (!choice(context, labels, panel.output)) return;
  select(context.session, {result.outputs[panel.output].name, result.outputs[panel.output].tensor});
  panel.revision = context.session.revision;
}

void draw_summary(const Context& context, TensorsPanel& panel, const OutputResult& output,
                  const ValueGrid& grid) {
  const Comparison& comparison = output.comparison;
  const std::string judged = !comparison.problem.empty() ? comparison.problem
                             : comparison.passed()
                                 ? fmt::format("largest error {:.3g}", comparison.largest_error)
                                 : counted(comparison.mismatches, "wrong element");
  caption(comparison.passed() ? context.colours.muted : context.colours.bad,
          fmt::format("{} [{}], strides [{}]; {}", name_of(output.values.type),
                      fmt::join(output.values.sizes, ", "), fmt::join(output.values.strides, ", "), judged));
  if (!comparison.first || !next_button(context, "Go to the first")) return;
  std::int64_t position = 0;
  for (size_t dim = 0; dim < grid.sizes.size(); ++dim)
    position = position * grid.sizes[dim] + comparison.first->index[dim];
  panel.first_row = position / grid.columns();
  panel.first_column = position % grid.columns();
}

void draw_result(const Context& context, TensorsPanel& panel, const RunResult& result) {
  draw_verdict(context, result);
  if (result.outputs.empty()) return;
  if (is_news(panel.revision, context.session.revision)) {
    const auto named =
        std::ranges::find(result.outputs, context.session.selection.tensor.name, &OutputResult::name);
    if (named != result.outputs.end()) panel.output = static_cast<int>(named - result.outputs.begin());
  }
  draw_output_buttons(context, panel, result);

  // A run on the reference has no second opinion to compare with.
  int values = result.device == "reference" ? 0 : static_cast<int>(panel.values);
  if (result.device != "reference") {
    continue_line(px(290));
    choice(context, {result.device == "gpu" ? "GPU" : "Virtual GPU", "Reference", "Difference"}, values);
  }
  panel.values = static_cast<Values>(values);

  const OutputResult& output = result.outputs.at(panel.output);
  const ValueGrid grid{output.values.sizes,
                       [&](std::int64_t position) { return cell_of(output, panel.values, position); },
                       [&](std::int64_t position) { return tip_of(output, result, position); }};
  draw_summary(context, panel, output, grid);
  draw_value_grid(context, grid, panel.first_row, panel.first_column);
}

void draw_contents(const Context& context, TensorsPanel& panel) {
  Session& session = context.session;
  const Runner& runner = session.runner;
  if (runner.busy()) {
    const Runner::Progress progress = runner.progress();
    paragraph(context.colours.muted, "Running: " + progress.activity);
    ImGui::ProgressBar(progress.done, {-FLT_MIN, px(6)}, "");
  } else if (runner.last().value) {
    draw_result(context, panel, *runner.last().value);
  } else if (runner.last().error) {
    notice(context, "The fusion did not run", *runner.last().error);
  } else if (session.compilation().error) {
    notice(context, "There is nothing to run", *session.compilation().error);
  } else {
    paragraph(context.colours.muted, "Run the kernels to see their outputs beside the reference's.");
    if (button(context, "▶ Run###run", {.tint = context.colours.good}))
      session.runner.start(session.jobs, session.document);
  }
}

}  // namespace

void draw_tensors(const Context& context, TensorsPanel& panel) {
  padded([&] { draw_contents(context, panel); }, true);
}

}  // namespace fusestep::window
