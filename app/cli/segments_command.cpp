#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "engine/pipeline/run_json.h"

namespace fusestep::cli {
namespace {

void print_json(const Compilation& compilation) {
  const SegmentList list(compilation);
  JsonText cuts = JsonText::array();
  for (const ListedCut& cut : list.cuts) {
    cuts.push(JsonText::object({{"from", cut.from},
                                {"to", cut.to},
                                {"tensors", JsonText::array(cut.tensors)},
                                {"reason", cut.reason}}));
  }
  const JsonText json = JsonText::object({{"segments", segments_json(list)},
                                          {"cuts", cuts},
                                          {"launch_order", JsonText::array(list.launch_order())},
                                          {"shapes", shapes_json(compilation)}});
  fmt::print("{}", json.document());
}

void print_text(const Compilation& compilation) {
  const SegmentList list(compilation);
  if (list.segments.empty()) fmt::print("No kernel is needed: each output is empty or is an input.\n");
  for (const int number : list.launch_order()) {
    const ListedSegment& listed = list.segments[number];
    const auto names = [&](const std::vector<TensorId>& tensors) {
      return tensors.empty() ? "nothing"
                             : fmt::to_string(fmt::join(tensor_names(listed.graph(), tensors), ", "));
    };
    const Segment& segment = listed.segment();
    fmt::print("{}\n  reads     {}\n  computes  {}\n  writes    {}\n",
               styled(list.title(number), Tone::Strong), names(segment.inputs), names(segment.members),
               names(segment.outputs));
  }
  for (const ListedCut& cut : list.cuts) {
    fmt::print("{} at {}\n  {}\n", styled(fmt::format("cut {} -> {}", cut.from, cut.to), Tone::Strong),
               cut.tensors.empty() ? "nothing" : fmt::to_string(fmt::join(cut.tensors, ", ")), cut.reason);
  }
  fmt::print("{}\n", styled("These are fusestep's segments; nvFuser may cut differently.", Tone::Faint));
}

}  // namespace

int segments_command(const Options& options, const Document& document) {
  require_stage(document, document.compilation.segmentation.has_value());
  if (options.json) {
    print_json(document.compilation);
  } else {
    print_text(document.compilation);
  }
  return 0;
}

}  // namespace fusestep::cli
