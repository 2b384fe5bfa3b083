#include "engine/pipeline/run_json.h"

#include <ranges>

namespace fusestep {
namespace {

JsonText output_json(const OutputResult& output) {
  const Comparison& comparison = output.comparison;
  JsonText json = JsonText::object({{"name", output.name},
                                    {"shape", JsonText::array(output.values.sizes)},
                                    {"strides", JsonText::array(output.values.strides)},
                                    {"dtype", name_of(output.values.type)},
                                    {"ok", comparison.passed()},
                                    {"mismatches", comparison.mismatches},
                                    {"open", comparison.open},
                                    {"largest_error", comparison.largest_error}});
  if (!comparison.problem.empty()) json.set("problem", comparison.problem);
  return json;
}

JsonText finding_json(const KernelFinding& found) {
  const Finding& finding = found.finding;
  return JsonText::object({{"kind", finding.kind},
                           {"line", finding.line},
                           {"message", finding.message},
                           {"block", JsonText::array(finding.block)},
                           {"thread", JsonText::array(finding.thread)},
                           {"segment", found.segment}});
}

JsonText divergence_json(const Divergence& divergence) {
  const Mismatch& mismatch = divergence.mismatch;
  return JsonText::object({{"segment", divergence.segment},
                           {"tensor", divergence.name},
                           {"index", JsonText::array(mismatch.index)},
                           {"got", mismatch.got},
                           {"expected", mismatch.expected},
                           {"low", mismatch.low},
                           {"high", mismatch.high}});
}

}  // namespace

std::string run_json(const Document& document, const RunResult& result) {
  const auto& segmentation = document.compilation.segmentation;
  JsonText json = JsonText::object({
      {"format", kSavedRunFormat},
      {"ok", result.ok},
      {"verdict", result.verdict},
      {"scope", result.scope},
      {"device", result.device},
      {"device_description", result.device_description},
      {"seed", document.inputs.seed},
      {"outputs", JsonText::array(result.outputs | std::views::transform(output_json))},
      {"segments", segmentation ? segments_json(*segmentation) : JsonText::array()},
      {"replaced_segments", JsonText::array(result.replaced | std::views::keys)},
      {"findings", JsonText::array(result.findings | std::views::transform(finding_json))},
  });
  if (result.first_divergence) json.set("first_divergence", divergence_json(*result.first_divergence));
  return json.document();
}

JsonText segments_json(const Segmentation& segmentation) {
  JsonText segments = JsonText::array();
  for (const Segment& segment : segmentation.segments) {
    const auto names = [&](const auto& tensors) {
      return JsonText::array(tensor_names(segmentation.graph, tensors));
    };
    segments.push(JsonText::object({{"scheduler", segment.scheduler},
                                    {"inputs", names(segment.inputs)},
                                    {"outputs", names(segment.outputs)},
                                    {"members", names(segment.members)}}));
  }
  return segments;
}

std::vector<std::string> tensor_names(const Graph& graph, const std::vector<TensorId>& tensors) {
  std::vector<std::string> names;
  for (const TensorId tensor : tensors) names.push_back(graph[tensor].name);
  return names;
}

}  // namespace fusestep
