#include "engine/segment/segmenter.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/passes/simplify.h"
#include "engine/schedule/view.h"
#include "engine/segment/assembly.h"
#include "engine/segment/in_place.h"
#include "engine/segment/layouts.h"
#include "engine/segment/merge_order.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"

namespace fusestep {
namespace {

/// Each output in a chain of views recomputes all before it, which must not grow without end.
constexpr size_t kLongestView = 32;

/// Empty outputs need no kernel, and neither does whatever leads only to them.
Dataflow needed_dataflow(Graph& graph, GuardedSizes& sizes) {
  std::vector<GraphOutput> outputs = graph.outputs;
  std::erase_if(graph.outputs,
                [&](const GraphOutput& output) { return is_empty(graph, output.tensor, sizes); });
  Dataflow flow(graph);
  graph.outputs = std::move(outputs);
  return flow;
}

/// The tensors with these names, each of which must be computed and read.
std::vector<TensorId> tensors_to_cut(const Graph& graph, const Dataflow& flow,
                                     const std::set<std::string>& names) {
  std::vector<TensorId> tensors;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(flow.order, name, [&](TensorId id) { return graph[id].name; });
    if (found == flow.order.end()) {
      throw bad_input(fmt::format("no output depends on a tensor named {}", name), {},
                      "`fusestep segments` lists the tensors that each segment computes");
    }
    if (graph[*found].is_input() || flow.consumers[*found].empty()) {
      throw bad_input(fmt::format("there is no cut to decide after {}: {}", name,
                                  graph[*found].is_input() ? "it is an input" : "nothing reads it"),
                      graph[*found].position);
    }
    tensors.push_back(*found);
  }
  return tensors;
}

class Segmenter {
 public:
  Segmenter(Graph& graph, const Dataflow& flow, const Offers& offers, const Pins& pins)
      : graph_(graph), offers_(offers), pins_(pins), nodes_(graph, flow) {
    if (pins.are_nvfusers()) pins.place_cheap_ops(flow, nodes_);
  }

  Segmentation run(const std::vector<TensorId>& cuts, std::vector<TensorId> joined,
                   const Overrides& overrides, Bindings& bindings, Trace& trace) {
    for (const TensorId tensor : cuts) nodes_.set_recomputed(tensor, false);
    for (const TensorId tensor : joined) nodes_.set_recomputed(tensor, false);
    nodes_.link();
    const std::vector<TensorId> views = pins_.are_nvfusers() ? std::vector<TensorId>() : set_views_apart();
    std::vector<TensorId> rest;
    std::ranges::set_difference(nodes_.all(), views, std::back_inserter(rest));
    const bool has_both = !views.empty() && !rest.empty();
    Acceptance answer = pins_.groups().size() > 1 ? pinned_apart() : ask(rest.empty() ? views : rest);
    const Scheduler* taker = answer.scheduler;
    if (taker == nullptr) {
      choose_layouts(graph_);
      store_what_cannot_be_recomputed();
    } else if (has_both) {
      answer = refusal({Objection::Kind::NoGain,
                        graph_[views[0]].name + " is only a view, and needs no kernel",
                        {{views[0]}}});
    }

    Merger merger(nodes_, offers_, pins_);
    if (answer.scheduler != nullptr) {
      merger.merge_all(taker);
    } else {
      if (taker != nullptr && rest.size() > 1) merger.try_nodes(rest, "they are all ops but the views");
      if (taker == nullptr) merger.merge_pinned();
      std::erase_if(joined, [&](TensorId tensor) { return nodes_.is_recomputed(tensor); });
      merge_groups(merger, joined);
    }
    return assemble(merger, whole_attempt(std::move(answer)), overrides, bindings, trace);
  }

 private:
  [[nodiscard]] Acceptance ask(const std::vector<TensorId>& nodes) const {
    return offers_.ask(graph_, nodes_.segment_of(nodes));
  }

  [[nodiscard]] Acceptance pinned_apart() const {
    return refusal(
        {Objection::Kind::RequestedCut,
         fmt::format("{} {} groups", pins_.are_nvfusers() ? "nvFuser's dump has" : "--group asks for",
                     pins_.groups().size())});
  }

  [[nodiscard]] Attempt whole_attempt(Acceptance answer) const {
    const std::string ops = counted(length(nodes_.segment_of(nodes_.all()).members), "op");
    std::string reason =
        answer.scheduler != nullptr
            ? fmt::format("the {} scheduler accepts the whole fusion, {}", answer.scheduler->name, ops)
            : fmt::format("the fusion's {} are not one segment: {}", ops,
                          leading_objection(answer.verdicts).text);
    return {.pair = {nodes_.all().front(), nodes_.all().back()},
            .reason = std::move(reason),
            .answer = std::move(answer)};
  }

  /// The view ops that lead to `output` from a tensor that is in memory anyway; empty if there is none.
  [[nodiscard]] std::vector<TensorId> views_leading_to(TensorId output) const {
    std::vector<TensorId> chain;
    TensorId tensor = output;
    do {
      const Tensor& each = graph_[tensor];
      if (!can_be_view(each.op) || each.op.kind == OpKind::SegmentSet || offers_.is_forced_cut(each) ||
          std::ranges::any_of(nodes_.readers(tensor),
                              [&](TensorId reader) { return overwritten_by(graph_, reader).valid(); }))
        return {};
      chain.push_back(tensor);
      tensor = producers(each)[0];
    } while (!graph_[tensor].is_input() && graph_[tensor].memory != MemoryType::Global);
    return chain;
  }

  /// Finds the outputs that only re-stride an input or another output. Their readers recompute them.
  std::vector<TensorId> set_views_apart() {
    std::vector<TensorId> views;
    for (const TensorId node : nodes_.all()) {
      if (graph_[node].memory != MemoryType::Global) continue;
      std::vector<TensorId> chain = views_leading_to(node);
      if (chain.empty()) continue;
      std::erase_if(chain, [&](TensorId tensor) { return nodes_.is_recomputed(tensor); });
      for (const TensorId tensor : chain) nodes_.set_recomputed(tensor, true);
      const Segment alone = nodes_.segment_of({node});
      if (alone.members.size() <= kLongestView && is_view(offers_.ask(graph_, alone).scheduler)) {
        views.push_back(node);
      } else {
        for (const TensorId tensor : chain) nodes_.set_recomputed(tensor, false);
      }
    }
    nodes_.link();
    return views;
  }

  /// Each node must be a kernel on its own, which some cannot with the cheap ops before them: a sort takes
  /// none, and neither does an op that would read one tensor at two places. It then reads such an operand
  /// from memory.
  void store_what_cannot_be_recomputed() {
    for (const TensorId node : nodes_.all()) {
      const Op& op = graph_[node].op;
      std::vector<TensorId> operands = producers(graph_[node]);
      std::set<TensorId> sources;
      for (const TensorId operand : operands) sources.insert(nodes_.source_of(operand));
      const bool is_plain = (op.kind == OpKind::Elementwise || op.kind == OpKind::Reduce) &&
                            !stands_alone(op) && sources.size() == operands.size();
      std::erase_if(operands, [&](TensorId operand) { return !nodes_.is_recomputed(operand); });
      if (is_plain || operands.empty() || ask({node}).scheduler != nullptr) continue;
      const bool one_will_do = std::ranges::any_of(std::views::reverse(operands), [&](TensorId operand) {
        nodes_.set_recomputed(operand, false);
        const bool fits = ask({node}).scheduler != nullptr;
        nodes_.set_recomputed(operand, !fits);
        return fits;
      });
      for (const TensorId operand : one_will_do ? std::vector<TensorId>() : operands)
        nodes_.set_recomputed(operand, false);
    }
    nodes_.link();
  }

  Graph& graph_;
  const Offers& offers_;
  const Pins& pins_;
  Nodes nodes_;
};

}  // namespace

Segmentation segment(Graph graph, const Target& target, const Overrides& overrides, Bindings& bindings,
                     GuardedSizes& sizes, Trace& trace) {
  for (const std::string& name : overrides.cuts) {
    if (overrides.no_cuts.contains(name))
      throw bad_input(fmt::format("a cut after {} is both forced and forbidden", name));
  }
  add_write_backs(graph);
  const Dataflow flow = needed_dataflow(graph, sizes);
  const std::vector<TensorId> cuts = tensors_to_cut(graph, flow, overrides.cuts);
  std::vector<TensorId> joined = tensors_to_cut(graph, flow, overrides.no_cuts);
  if (std::ranges::all_of(flow.order, [&](TensorId tensor) { return graph[tensor].is_input(); })) {
    trace.add(
        {.stage = Stage::Segment, .action = "no kernel", .reason = "every output is empty or is an input"});
    Segmentation nothing{.graph = std::move(graph)};
    for (const auto& [name, scheduler] : overrides.schedulers) find_segment(nothing, name);
    return nothing;
  }
  const Offers offers(graph, overrides.cuts, sizes, target, trace.stop());
  const Pins pins(graph, overrides.groups);
  return Segmenter(graph, flow, offers, pins).run(cuts, std::move(joined), overrides, bindings, trace);
}

Segmentation keep_whole(Graph graph, Trace& trace) {
  overwrite_directly(graph);
  Segmentation result{.graph = std::move(graph)};
  Segment& whole = result.segments.emplace_back(Segment{.scheduler = "manual"});
  for (const TensorId id : result.graph.tensors.ids()) {
    const Tensor& tensor = result.graph[id];
    (tensor.is_input() ? whole.inputs : whole.members).push_back(id);
    if (!tensor.is_input() && tensor.memory == MemoryType::Global) whole.outputs.push_back(id);
    if (const TensorId input = overwritten_by(result.graph, id); input.valid())
      result.aliases[id] = {input, strides_of(result.graph, input)};
  }
  trace.add({.stage = Stage::Segment,
             .action = "keep whole",
             .reason = "the script schedules the fusion itself, so it is one kernel",
             .grouping = boxed(GroupEvent{.kind = GroupEvent::Kind::Whole})});
  return result;
}

}  // namespace fusestep
