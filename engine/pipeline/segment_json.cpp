#include "engine/pipeline/segment_json.h"

namespace fusestep {

JsonText target_json(const Target& target) {
  return JsonText::object({{"name", target.name},
                           {"multiprocessors", target.multiprocessors},
                           {"threads_per_multiprocessor", target.threads_per_multiprocessor},
                           {"registers_per_multiprocessor", target.registers_per_multiprocessor},
                           {"shared_bytes_per_block", target.shared_bytes_per_block},
                           {"l2_bytes", target.l2_bytes}});
}

JsonText traffic_json(const Traffic& traffic) {
  return JsonText::object(
      {{"kernels", traffic.kernels}, {"bytes_read", traffic.read}, {"bytes_written", traffic.written}});
}

JsonText parameters_json(const std::vector<Parameter>& parameters) {
  JsonText json = JsonText::array();
  for (const Parameter& parameter : parameters) {
    json.push(JsonText::object({{"name", parameter.name},
                                {"value", parameter.value},
                                {"reason", parameter.reason},
                                {"heuristic", parameter.heuristic.value_or(parameter.value)},
                                {"lowest", parameter.range.lowest},
                                {"highest", parameter.range.highest},
                                {"powers_of_two", parameter.range.powers_of_two}}));
  }
  return json;
}

JsonText objection_json(const Graph& graph, const Objection& objection) {
  JsonText culprits = JsonText::array();
  for (const Culprit& culprit : objection.culprits)
    culprits.push(
        JsonText::object({{"tensor", graph[culprit.tensor].name}, {"dims", JsonText::array(culprit.dims)}}));
  return JsonText::object(
      {{"kind", name_of(objection.kind)}, {"text", objection.text}, {"culprits", culprits}});
}

JsonText verdicts_json(const Graph& graph, const std::vector<Verdict>& verdicts) {
  JsonText json = JsonText::array();
  for (const Verdict& verdict : verdicts) {
    json.push(JsonText::object(
        {{"scheduler", verdict.scheduler.empty() ? JsonText() : JsonText(verdict.scheduler)},
         {"accepts", !verdict.objection},
         {"objection", verdict.objection ? objection_json(graph, *verdict.objection) : JsonText()}}));
  }
  return json;
}

}  // namespace fusestep
