#include <fmt/format.h>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "engine/nvrtc/nvrtc.h"
#include "engine/pipeline/execute.h"
#include "engine/support/containers.h"

namespace fusestep::cli {
namespace {

std::vector<int> chosen_segments(const Options& options, const Document& document) {
  const Compilation& compilation = document.compilation;
  if (!compilation.segmentation) require_stage(document, false);
  const int count = length(compilation.segmentation->segments);
  if (!options.segment) {
    require_stage(document, !compilation.error);
    std::vector<int> all;
    for (int index = 0; index < count; ++index) all.push_back(index);
    return all;
  }
  const int index = *options.segment;
  require_segment(compilation, index);
  require_stage(document,
                index < length(compilation.segments) && !compilation.segments[index].cuda.text.empty());
  return {index};
}

JsonText kernel_json(const Compilation& compilation, int index) {
  const CompiledSegment& segment = compilation.segments[index];
  const LaunchPlan& plan = segment.launch;
  return JsonText::object(
      {{"segment", index},
       {"name", plan.kernel_name},
       {"grid", JsonText::array(compilation.bindings.integers({plan.grid.begin(), plan.grid.end()}))},
       {"block", JsonText::array(plan.block)},
       {"shared_bytes", plan.dynamic_shared_bytes},
       {"cuda", segment.cuda.text}});
}

}  // namespace

int cuda_command(const Options& options, const Document& document) {
  const Compilation& compilation = document.compilation;
  const std::vector<int> segments = chosen_segments(options, document);
  if (segments.empty()) print_note(document, {"no kernel is needed: each output is empty or is an input"});

  std::string text;
  JsonText kernels = JsonText::array();
  for (const int index : segments) {
    const std::string code = options.ptx
                                 ? compile_kernel(compilation, index, {}, NvrtcOptions().architecture).ptx
                                 : compilation.segments[index].cuda.text;
    // One kernel is printed bare, so that a finding's line numbers are those of the printed text.
    if (segments.size() > 1) {
      text += fmt::format("{}// ======== {} ========\n", text.empty() ? "" : "\n",
                          segment_title(compilation, index));
    }
    text += code;
    JsonText kernel = kernel_json(compilation, index);
    if (options.ptx) kernel.set("ptx", code);
    kernels.push(kernel);
  }
  fmt::print("{}", options.json ? JsonText::object({{"kernels", kernels}}).document() : text);
  return 0;
}

}  // namespace fusestep::cli
