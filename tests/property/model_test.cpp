// Random graphs over all ops: how they are cut, what their kernels compute, and how they are written back.

#include <gmock/gmock.h>

#include <set>

#include "engine/frontend/script_writer.h"
#include "engine/pipeline/run.h"
#include "engine/pipeline/segment_export.h"
#include "tests/property/cases.h"
#include "tests/property/models.h"

namespace fusestep::property {
namespace {

/// `check` returns what went wrong, or nothing.
template <typename Check>
bool for_each_model(std::uint64_t count, const Check& check) {
  return for_each_case(count, [&](Random& random) {
    const std::string text = random_model(random);
    std::string complaint;
    try {
      complaint = check(open_text(text, "case.py", {}, DeviceChoice::Virtual));
    } catch (const Error& error) {
      complaint = fmt::format("line {}: {}", error.position.line, error.what());
    }
    return complaint.empty() ? "" : fmt::format("{}# {}", text, complaint);
  });
}

/// The segments are acyclic exactly if, in their order, none needs what a later one makes or an earlier one
/// has overwritten.
std::string fault_in_order(const Segmentation& segmentation) {
  const Graph& graph = segmentation.graph;
  std::set<TensorId> at_hand;
  for (const GraphInput& input : graph.inputs) at_hand.insert(input.tensor);
  for (const Segment& segment : segmentation.segments) {
    for (const TensorId member : segment.members) {
      for (const TensorId producer : producers(graph[member])) {
        if (contains(segment.members, producer) || at_hand.contains(producer)) continue;
        return fmt::format("{} is not at hand when {} reads it", graph[producer].name, graph[member].name);
      }
    }
    at_hand.insert(segment.outputs.begin(), segment.outputs.end());
    for (const GraphOutput& output : graph.outputs) {
      if (output.alias.valid() && contains(segment.outputs, output.tensor)) at_hand.erase(output.alias);
    }
  }
  const auto is_made = [&](const GraphOutput& output) { return at_hand.contains(output.tensor); };
  return std::ranges::all_of(graph.outputs, is_made) ? "" : "no segment makes one of the outputs";
}

TEST(Models, AreCutIntoSegmentsWithoutACycle) {
  int most_segments = 0;
  const bool is_complete = for_each_model(150, [&](const Document& document) {
    if (document.compilation.error) throw Error(*document.compilation.error);
    most_segments = std::max(most_segments, length(document.compilation.segmentation->segments));
    return fault_in_order(*document.compilation.segmentation);
  });
  EXPECT_TRUE(!is_complete || most_segments > 5);
}

TEST(Models, RunRightOnTheVirtualGpu) {
  std::int64_t elements = 0;
  std::int64_t open = 0;
  const bool is_complete = for_each_model(25, [&](const Document& document) -> std::string {
    const RunResult result = run(document, {.device = DeviceChoice::Virtual});
    for (const OutputResult& output : result.outputs) {
      elements += output.values.count();
      open += output.comparison.open;
    }
    if (!result.findings.empty()) return result.findings[0].finding.message;
    if (const auto& wrong = result.first_divergence)
      return fmt::format("segment {}: {}{}", wrong->segment, wrong->name,
                         mismatch_text(wrong->mismatch, wrong->type));
    return result.ok ? "" : result.verdict;
  });
  EXPECT_TRUE(!is_complete || open < elements / 100) << "the reference leaves too much open to judge by";
}

TEST(Models, ReadBackFromTheScriptOfEachStage) {
  for_each_model(30, [&](const Document& document) -> std::string {
    const Compilation& compilation = document.compilation;
    const RunResult original = run(document, {.device = DeviceChoice::Reference});
    if (!compilation.segmentation) throw Error(*compilation.error);
    for (const Graph* graph : {&compilation.script->graph, &compilation.segmentation->graph}) {
      const std::string text =
          write_script({.graph = *graph, .executions = compilation.script->executions}, {});
      const RunResult again = run(open_text(text, "again.py"), {.device = DeviceChoice::Reference});
      for (size_t position = 0; position < original.outputs.size(); ++position) {
        if (!compare_tensor(again.outputs.at(position).values, original.outputs[position].expected).passed())
          return fmt::format("output {} differs in\n{}", position, text);
      }
    }
    return "";
  });
}

TEST(Models, ExportEachSegmentAsAScriptThatRuns) {
  for_each_model(15, [&](const Document& document) -> std::string {
    if (document.compilation.error) throw Error(*document.compilation.error);
    for (int index = 0; index < length(document.compilation.segmentation->segments); ++index) {
      const std::string text = export_segment(document.compilation, index);
      try {
        run(open_text(text, "segment.py"), {.device = DeviceChoice::Reference});
      } catch (const Error& error) {
        return fmt::format("{} on line {} of\n{}", error.what(), error.position.line, text);
      }
    }
    return "";
  });
}

}  // namespace
}  // namespace fusestep::property
