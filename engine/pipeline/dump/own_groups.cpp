#include "engine/pipeline/dump/own_groups.h"

#include <fmt/format.h>

#include <set>

#include "engine/frontend/dump/dump.h"
#include "engine/schedule/frame.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"

namespace fusestep {
namespace {

Segment segment_as_dumped(const Graph& graph, const Dataflow& flow, const PinnedGroup& group) {
  Segment segment{.scheduler = group.nvfuser_scheduler,
                  .nvfuser = NvfuserGroup{group.number, group.nvfuser_scheduler}};
  const std::set<std::string> names(group.tensors.begin(), group.tensors.end());
  const auto is_outside = [&](TensorId tensor) { return !names.contains(graph[tensor].name); };
  std::set<TensorId> inputs;
  for (const TensorId id : graph.tensors.ids()) {
    if (is_outside(id)) continue;
    segment.members.push_back(id);
    if (is_output(graph, id) || flow.consumers[id].empty() ||
        std::ranges::any_of(flow.consumers[id], is_outside))
      segment.outputs.push_back(id);
    for (const TensorId producer : producers(graph[id])) {
      if (is_outside(producer)) inputs.insert(producer);
    }
  }
  segment.inputs.assign(inputs.begin(), inputs.end());
  return segment;
}

/// Writers before readers. If the dump's groups form a cycle, the lowest number goes first.
std::vector<Segment> writers_first(std::vector<Segment> left) {
  std::vector<Segment> ordered;
  while (!left.empty()) {
    std::set<TensorId> unwritten;
    for (const Segment& segment : left) unwritten.insert(segment.outputs.begin(), segment.outputs.end());
    auto next = std::ranges::find_if(left, [&](const Segment& segment) {
      return std::ranges::none_of(segment.inputs, [&](TensorId input) { return unwritten.contains(input); });
    });
    if (next == left.end()) next = left.begin();
    ordered.push_back(std::move(*next));
    left.erase(next);
  }
  return ordered;
}

void add_dumped_cuts(Segmentation& result, int to, const std::map<TensorId, int>& writers, Trace& trace) {
  const Graph& graph = result.graph;
  std::map<int, Cut> cuts;
  for (const TensorId input : result.segments[to].inputs) {
    if (!writers.contains(input)) continue;
    Cut& cut = cuts[writers.at(input)];
    cut.tensors.push_back(input);
    cut.bytes = cut.bytes + extent_of(graph, dimensions(graph, input)) * size_in_bytes(graph[input].type);
  }
  for (auto& [from, cut] : cuts) {
    cut.from = from;
    cut.to = to;
    cut.reason = "nvFuser cuts here; a dump does not say why";
    cut.objection = {Objection::Kind::RequestedCut, cut.reason};
    cut.verdicts = {{.objection = cut.objection}};
    cut.step = trace.add(
        {.stage = Stage::Segment,
         .action = "cut",
         .reason = cut.reason,
         .subjects = {subject(graph, cut.tensors[0])},
         .outcome = Outcome::Refused,
         .grouping = boxed(GroupEvent{
             .first = cut.tensors[0], .second = result.segments[to].members[0], .verdicts = cut.verdicts})});
    result.cuts.push_back(std::move(cut));
  }
}

}  // namespace

std::string dumped_name(const std::string& name) { return name.substr(0, name.find('_')); }

std::vector<PinnedGroup> groups_of(const DumpFusion& fusion, const Graph& imported) {
  std::map<std::string, std::vector<std::string>> parts;
  for (const Tensor& tensor : imported.tensors) {
    if (!tensor.is_input()) parts[dumped_name(tensor.name)].push_back(tensor.name);
  }
  std::vector<PinnedGroup> groups;
  for (const DumpGroup& dumped : fusion.groups) {
    PinnedGroup& group = groups.emplace_back(
        PinnedGroup{dumped.id, {}, dumped.scheduler.empty() ? "unknown" : dumped.scheduler});
    for (const std::string& name : dumped.computed)
      group.tensors.insert(group.tensors.end(), parts[name].begin(), parts[name].end());
  }
  std::ranges::stable_sort(groups, {}, &PinnedGroup::number);
  return groups;
}

bool is_segmented_dump(const Document& document) {
  return document.dump && !document.dump->fusion().groups.empty();
}

Compilation with_groups_as_dumped(Compilation compilation, const DumpFusion& fusion) {
  Segmentation result{.graph = compilation.script.value().graph};
  compilation.options.overrides.groups = groups_of(fusion, result.graph);
  const Dataflow flow(result.graph);
  for (const PinnedGroup& group : compilation.options.overrides.groups) {
    if (!group.tensors.empty()) result.segments.push_back(segment_as_dumped(result.graph, flow, group));
  }
  result.segments = writers_first(std::move(result.segments));

  Trace trace;
  for (const Step& step : compilation.trace.steps()) {
    if (step.stage == Stage::Graph && step.outcome != Outcome::Failed) trace.add(step);
  }
  std::map<TensorId, int> writers;
  for (int index = 0; index < length(result.segments); ++index) {
    const Segment& segment = result.segments[index];
    add_dumped_cuts(result, index, writers, trace);
    for (const TensorId output : segment.outputs) writers.emplace(output, index);
    trace.add({.stage = Stage::Segment,
               .action = "segment",
               .reason = fmt::format("{} has {}, for its {} scheduler", group_text(*segment.nvfuser),
                                     counted(length(segment.members), "op"), segment.scheduler),
               .subjects = {subject(result.graph, segment.members.back())},
               .grouping = boxed(GroupEvent{
                   .kind = GroupEvent::Kind::Final, .first = segment.members.back(), .segment = index})});
  }
  if (const std::optional<Error>& error = compilation.error) {
    trace.add({.stage = Stage::Schedule,
               .action = "fail",
               .reason = error->what(),
               .outcome = Outcome::Failed,
               .position = error->position});
  }
  compilation.trace = std::move(trace);
  compilation.segments.clear();
  compilation.segmentation = std::move(result);
  return compilation;
}

std::vector<std::string> split_notes(const Compilation& compilation) {
  std::vector<std::string> notes;
  if (!compilation.segmentation) return notes;
  for (const Segment& segment : compilation.segmentation->segments) {
    const std::optional<NvfuserGroup>& group = segment.nvfuser;
    if (!group || group->part != 1) continue;
    notes.push_back(fmt::format("fusestep runs nvFuser's group {} ({}) as {} segments{}{}", group->number,
                                group->scheduler, group->parts, group->why_split.empty() ? "" : ": ",
                                group->why_split));
  }
  return notes;
}

std::vector<int> segments_of_group(const Compilation& compilation, int group) {
  std::vector<int> found;
  for (int index = 0; compilation.segmentation && index < length(compilation.segmentation->segments);
       ++index) {
    const std::optional<NvfuserGroup>& its = compilation.segmentation->segments[index].nvfuser;
    if (its && its->number == group) found.push_back(index);
  }
  return found;
}

}  // namespace fusestep
