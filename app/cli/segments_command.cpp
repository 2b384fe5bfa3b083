#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "engine/pipeline/run_json.h"
#include "engine/support/containers.h"

namespace fusestep::cli {
namespace {

void print_json(const Segmentation& segmentation) {
  JsonText cuts = JsonText::array();
  for (const Cut& cut : segmentation.cuts) {
    cuts.push(JsonText::object({{"from", cut.from},
                                {"to", cut.to},
                                {"tensors", JsonText::array(tensor_names(segmentation.graph, cut.tensors))},
                                {"reason", cut.reason}}));
  }
  fmt::print("{}", JsonText::object({{"segments", segments_json(segmentation)}, {"cuts", cuts}}).document());
}

void print_text(const Compilation& compilation) {
  const Segmentation& segmentation = *compilation.segmentation;
  const auto names = [&](const std::vector<TensorId>& tensors) {
    return tensors.empty() ? "nothing"
                           : fmt::to_string(fmt::join(tensor_names(segmentation.graph, tensors), ", "));
  };
  if (segmentation.segments.empty())
    fmt::print("No kernel is needed: each output is empty or is an input.\n");
  for (int index = 0; index < length(segmentation.segments); ++index) {
    const Segment& segment = segmentation.segments[index];
    fmt::print("{}\n  reads     {}\n  computes  {}\n  writes    {}\n",
               styled(segment_title(compilation, index), Tone::Strong), names(segment.inputs),
               names(segment.members), names(segment.outputs));
  }
  for (const Cut& cut : segmentation.cuts) {
    fmt::print("{} at {}\n  {}\n", styled(fmt::format("cut {} -> {}", cut.from, cut.to), Tone::Strong),
               names(cut.tensors), cut.reason);
  }
  fmt::print("{}\n", styled("These are fusestep's segments; nvFuser may cut differently.", Tone::Faint));
}

}  // namespace

int segments_command(const Options& options, const Document& document) {
  require_stage(document, document.compilation.segmentation.has_value());
  if (options.json) {
    print_json(*document.compilation.segmentation);
  } else {
    print_text(document.compilation);
  }
  return 0;
}

}  // namespace fusestep::cli
