#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "engine/data/files.h"
#include "engine/pipeline/run_json.h"
#include "engine/pipeline/saved_run.h"
#include "engine/support/containers.h"

namespace fusestep::cli {
namespace {

std::map<int, ReplacedKernel> read_kernels(const std::vector<std::string>& assignments) {
  std::map<int, ReplacedKernel> kernels;
  for (const std::string& assignment : assignments) {
    int segment = -1;
    const char* end = std::from_chars(assignment.data(), assignment.data() + assignment.size(), segment).ptr;
    if (segment < 0 || end[0] != '=' || end[1] == '\0') {
      throw bad_input(fmt::format("--kernel takes a segment and a file, not {:?}", assignment), {},
                      "write it as --kernel 0=edited.cu");
    }
    if (kernels.contains(segment))
      throw bad_input(fmt::format("--kernel replaces segment {} twice", segment));
    kernels[segment] = {end + 1, read_file(end + 1)};
  }
  return kernels;
}

/// One line on a terminal's standard error that says what the run is doing, and goes away with it.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { show(""); }

  void show(const std::string& text) const {
    if (visible_) std::fprintf(stderr, "\r\033[K%s", text.c_str());
  }

 private:
  bool visible_ = isatty(STDERR_FILENO) != 0;
};

RunResult run_with_progress(const Document& document, RunOptions options) {
  const ProgressLine line;
  options.progress = [&](std::string_view activity, double /*done*/) {
    line.show(fmt::format("{}...", activity));
  };
  return run(document, options);
}

void print_row(std::string_view label, const std::string& text) {
  fmt::print("{} {}\n", styled(fmt::format("{:<10}", label), Tone::Strong), text);
}

void print_kernels(const Compilation& compilation, const RunResult& result) {
  if (result.device == "reference") return;
  if (compilation.segments.empty()) print_row("kernels", "none: each output is empty or is an input");
  for (int index = 0; index < length(compilation.segments); ++index) {
    const LaunchPlan& plan = compilation.segments[index].launch;
    const auto replaced = result.replaced.find(index);
    print_row(index == 0 ? "kernels" : "",
              fmt::format("{}: grid {}, block {}{}", segment_title(compilation, index),
                          fmt::join(compilation.bindings.integers({plan.grid.begin(), plan.grid.end()}), "x"),
                          fmt::join(plan.block, "x"),
                          replaced == result.replaced.end() ? "" : ", from " + replaced->second.path));
  }
}

std::string first_values(const HostTensor& tensor) {
  constexpr std::int64_t kShown = 6;
  std::vector<std::string> values;
  for (std::int64_t position = 0; position < std::min(tensor.count(), kShown); ++position) {
    values.push_back(number_text(tensor.at(position), tensor.type));
  }
  if (tensor.count() > kShown) values.emplace_back("...");
  return values.empty() ? "no elements" : fmt::to_string(fmt::join(values, ", "));
}

std::string judgement(const OutputResult& output) {
  const Comparison& comparison = output.comparison;
  if (!comparison.problem.empty())
    return fmt::format("{}: {}", styled("wrong", Tone::Bad), comparison.problem);
  if (comparison.first) {
    return fmt::format("{} in {} of {} elements: {}", styled("wrong", Tone::Bad), comparison.mismatches,
                       output.values.count(), mismatch_text(*comparison.first, output.values.type));
  }
  std::string text = styled("matches", Tone::Good);
  text += comparison.largest_error == 0 ? " exactly"
                                        : fmt::format(", largest error {:.2g}", comparison.largest_error);
  if (comparison.open > 0)
    text += fmt::format("; the fusion leaves {} of its elements open", comparison.open);
  return text;
}

void print_outputs(const RunResult& result) {
  for (const OutputResult& output : result.outputs) {
    const HostTensor& values = output.values;
    print_row(
        &output == result.outputs.data() ? "outputs" : "",
        fmt::format("{}: {}{}, strides {}", output.name, name_of(values.type), values.sizes, values.strides));
    print_row("", "  " + styled(first_values(values), Tone::Faint));
    if (result.device != "reference" || !output.comparison.passed()) print_row("", "  " + judgement(output));
  }
}

void print_findings(const RunResult& result) {
  for (const KernelFinding& found : result.findings) {
    const Finding& finding = found.finding;
    std::string place = fmt::format("segment {}", found.segment);
    if (finding.line > 0) place += fmt::format(", CUDA line {}", finding.line);
    if (finding.kind != "unwritten")
      place += fmt::format(", block {}, thread {}", finding.block, finding.thread);
    print_row(&found == result.findings.data() ? "findings" : "",
              fmt::format("{} in {}: {}", styled(finding.kind, Tone::Bad), place, finding.message));
  }
}

void print_result(const Document& document, const RunResult& result) {
  print_row("device", fmt::format("{}: {}", result.device, result.device_description));
  print_kernels(document.compilation, result);
  print_outputs(result);
  print_findings(result);
  if (const auto& divergence = result.first_divergence; divergence && divergence->segment >= 0) {
    const int line = document.compilation.script->graph[divergence->tensor].position.line;
    print_row("diverges",
              fmt::format("first in segment {}, at {} (line {}): {}", divergence->segment, divergence->name,
                          line, mismatch_text(divergence->mismatch, divergence->type)));
  }
  const Tone tone = !result.ok ? Tone::Bad : result.device == "reference" ? Tone::Strong : Tone::Good;
  print_row("verdict", styled(result.verdict, tone));
  print_row("", result.scope);
}

}  // namespace

int run_command(const Options& options, const Document& document) {
  const std::map<std::string, DeviceChoice> devices = {{"auto", DeviceChoice::Auto},
                                                       {"gpu", DeviceChoice::Gpu},
                                                       {"virtual", DeviceChoice::Virtual},
                                                       {"reference", DeviceChoice::Reference}};
  const RunOptions run_options{devices.at(options.device), read_kernels(options.kernels)};
  RunResult result;
  try {
    result = run_with_progress(document, run_options);
  } catch (const Error& error) {
    for (const auto* kernels : {&run_options.kernels, &document.saved_kernels}) {
      for (const auto& [segment, kernel] : *kernels) {
        if (kernel.path == error.file) return report_error(error, kernel.path, kernel.text, options.json);
      }
    }
    throw;
  }
  require_stage(document, true);
  if (!options.save.empty()) save_run(document, result, options.save);
  if (options.json) {
    fmt::print("{}", run_json(document, result));
  } else {
    print_result(document, result);
  }
  return result.ok ? 0 : 1;
}

}  // namespace fusestep::cli
