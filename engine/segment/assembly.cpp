#include "engine/segment/assembly.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/ir/naming.h"
#include "engine/segment/extract.h"
#include "engine/segment/in_place.h"
#include "engine/segment/layouts.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"

namespace fusestep {
namespace {

const Scheduler& scheduler_named(const std::string& name) {
  if (const Scheduler* scheduler = find_scheduler(name)) return *scheduler;
  std::vector<std::string_view> names;
  for (const Scheduler* scheduler : all_schedulers()) names.push_back(scheduler->name);
  throw bad_input(fmt::format("there is no scheduler named '{}'", name), {},
                  fmt::format("the schedulers are {}", fmt::join(names, ", ")));
}

/// Ids of the graph that was grouped are called old.
class Assembler {
 public:
  Assembler(Merger& merger, Trace& trace)
      : merger_(merger),
        nodes_(merger.nodes()),
        old_(nodes_.graph()),
        trace_(trace),
        home_(old_.tensors.size(), -1) {
    const auto rank = [&](GroupId group) {
      return merger.pin(group) != nullptr ? merger.pin(group)->number : -1;
    };
    for (const GroupId group : merger.groups().launch_order(rank)) {
      pins_.push_back(merger.pin(group));
      const std::vector<TensorId>& nodes = merger.groups()[group].nodes;
      for (const TensorId node : nodes) home_[node] = length(old_segments_);
      old_segments_.push_back(nodes_.segment_of(nodes));
    }
  }

  Segmentation run(Attempt whole, const Overrides& overrides, Bindings& bindings) {
    copy_graph();
    for (int index = 0; index < length(old_segments_); ++index) add_segment(index);
    const bool was_cut = whole.answer.scheduler == nullptr;
    record_whole(std::move(whole));
    if (was_cut) record_recomputations();
    std::vector<int> steps;
    for (Attempt& attempt : merger_.attempts) steps.push_back(record(std::move(attempt)));

    std::map<int, const Scheduler*> requested;
    for (const auto& [segment, name] : overrides.schedulers)
      requested[find_segment(result_, segment)] = &scheduler_named(name);
    for (int index = 0; index < length(old_segments_); ++index) {
      settle(index, requested[index], bindings);
      add_cuts_into(index, steps);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] TensorId in_segment(int segment, TensorId old) const {
    const auto copy = copies_.find({segment, old});
    return copy == copies_.end() ? new_ids_[old] : copy->second;
  }

  TensorId add_tensor(int segment, Tensor tensor) {
    for (Operand& operand : tensor.op.operands) {
      if (auto* producer = std::get_if<TensorId>(&operand)) *producer = in_segment(segment, *producer);
    }
    return result_.graph.tensors.add(std::move(tensor));
  }

  /// The first segment that recomputes an op gets the original, and the others get copies, right after it.
  void copy_graph() {
    std::map<TensorId, std::vector<int>> also_in;
    for (int index = 0; index < length(old_segments_); ++index) {
      for (const TensorId member : old_segments_[index].members) {
        if (home_[member] < 0) home_[member] = index;
        if (home_[member] != index) also_in[member].push_back(index);
      }
    }
    Graph& graph = result_.graph = {old_.axes, old_.transforms, {}, old_.inputs, old_.outputs};
    Names names = also_in.empty() ? Names() : Names(old_);
    for (const TensorId old : old_.tensors.ids()) {
      new_ids_.add(add_tensor(home_[old], old_[old]));
      if (!also_in.contains(old)) continue;
      for (const int segment : also_in[old]) {
        Tensor copy = with_copied_axes(old_, old_[old], graph);
        copy.name = names.claim(copy.name);
        copy.memory = MemoryType::Local;
        copies_[{segment, old}] = add_tensor(segment, std::move(copy));
      }
    }
    for (GraphInput& input : graph.inputs) {
      if (input.tensor.valid()) input.tensor = new_ids_[input.tensor];
    }
    for (GraphOutput& output : graph.outputs) {
      output.tensor = new_ids_[output.tensor];
      if (output.alias.valid()) output.alias = new_ids_[output.alias];
    }
  }

  void add_segment(int index) {
    Segment& segment = result_.segments.emplace_back(old_segments_[index]);
    for (auto* tensors : {&segment.members, &segment.inputs, &segment.outputs}) {
      for (TensorId& tensor : *tensors) tensor = in_segment(index, tensor);
    }
    const PinnedGroup* pin = pins_[index];
    if (pin == nullptr || pin->nvfuser_scheduler.empty()) return;
    const auto parts = static_cast<int>(std::ranges::count(pins_, pin));
    segment.nvfuser = {pin->number, pin->nvfuser_scheduler,
                       static_cast<int>(std::count(pins_.begin(), pins_.begin() + index, pin)), parts,
                       parts > 1 ? merger_.why_split[pin] : ""};
  }

  [[nodiscard]] Step step(std::string action, std::string reason, const std::vector<TensorId>& tensors,
                          GroupEvent event) const {
    Step made{.stage = Stage::Segment,
              .action = std::move(action),
              .reason = std::move(reason),
              .grouping = boxed(std::move(event))};
    for (const TensorId tensor : tensors) made.subjects.push_back(subject(result_.graph, tensor));
    return made;
  }

  [[nodiscard]] Step merge_step(std::string action, std::string reason, Edge pair,
                                std::vector<Verdict> verdicts = {}) const {
    return step(std::move(action), std::move(reason), {pair.from, pair.to},
                {.first = pair.from, .second = pair.to, .verdicts = std::move(verdicts)});
  }

  /// A recomputed culprit is the copy that one of the attempt's groups ends up with.
  [[nodiscard]] std::vector<Verdict> translated(Attempt& attempt) const {
    for (Verdict& verdict : attempt.answer.verdicts) {
      if (!verdict.objection) continue;
      for (Culprit& culprit : verdict.objection->culprits) {
        const TensorId old = culprit.tensor;
        const bool is_second = std::ranges::binary_search(old_segments_[home_[attempt.pair.to]].members, old);
        culprit.tensor = in_segment(home_[is_second ? attempt.pair.to : attempt.pair.from], old);
      }
    }
    return std::move(attempt.answer.verdicts);
  }

  void record_whole(Attempt whole) {
    std::vector<TensorId> ops;
    for (const Segment& segment : result_.segments)
      ops.insert(ops.end(), segment.members.begin(), segment.members.end());
    Step made = step("keep whole", std::move(whole.reason), ops,
                     {.kind = GroupEvent::Kind::Whole, .verdicts = translated(whole)});
    if (whole.answer.scheduler == nullptr) made.outcome = Outcome::Refused;
    trace_.add(std::move(made));
  }

  /// Each copy joins the first op of its segment that reads it.
  void record_recomputations() {
    const Graph& graph = result_.graph;
    std::vector<Step> parts;
    for (int index = 0; index < length(old_segments_); ++index) {
      std::set<TensorId> placed(old_segments_[index].outputs.begin(), old_segments_[index].outputs.end());
      for (const TensorId reader : old_segments_[index].members) {
        for (const TensorId old : producers(old_[reader])) {
          if (!nodes_.is_recomputed(old) || !placed.insert(old).second) continue;
          const Edge edge{in_segment(index, old), in_segment(index, reader)};
          parts.push_back(
              merge_step("recompute",
                         fmt::format("{} ({}) is computed where {} reads it, and never stored",
                                     graph[edge.from].name, graph[edge.from].op.label, graph[edge.to].name),
                         edge));
        }
      }
    }
    if (parts.empty()) return;
    const Trace::Scope scope = trace_.open(
        {.stage = Stage::Segment,
         .action = "recompute",
         .reason = fmt::format(
             "upcasts, broadcasts and other cheap ops go with their readers, {} in all, so that a "
             "cut stores the small or narrow tensor before them",
             parts.size())});
    for (Step& part : parts) trace_.add(std::move(part));
  }

  int record(Attempt attempt) {
    const Edge pair{new_ids_[attempt.pair.from], new_ids_[attempt.pair.to]};
    Step made = merge_step("merge groups", std::move(attempt.reason), pair, translated(attempt));
    if (attempt.answer.scheduler == nullptr) made.outcome = Outcome::Refused;
    const int index = trace_.add(std::move(made));
    const Trace::Scope scope(trace_, index);
    for (const TensorId other : attempt.others) {
      trace_.add(merge_step("join", fmt::format("the group of {} is one of them", old_[other].name),
                            {new_ids_[other], pair.to}));
    }
    return index;
  }

  void settle(int index, const Scheduler* requested, Bindings& bindings) {
    const Graph& graph = result_.graph;
    Segment& segment = result_.segments[index];
    Acceptance answer = merger_.offers().ask(graph, segment);
    const Scheduler* nvfusers = segment.nvfuser ? find_scheduler(segment.nvfuser->scheduler) : nullptr;
    if (nvfusers != nullptr && merger_.offers().ask(graph, segment, nvfusers).scheduler != nullptr)
      answer.scheduler = nvfusers;
    ensure(answer.scheduler != nullptr, "some scheduler accepts each group");
    if (requested != nullptr) {
      const Acceptance own = merger_.offers().ask(graph, segment, requested);
      if (own.scheduler == nullptr) {
        throw bad_input(fmt::format("the {} scheduler refuses segment {}: {}", requested->name, index,
                                    leading_objection(own.verdicts).text),
                        graph[segment.outputs[0]].position,
                        "the schedulers say: " + verdicts_text(answer.verdicts));
      }
    }
    segment.scheduler = (requested != nullptr ? requested : answer.scheduler)->name;
    segment.verdicts = std::move(answer.verdicts);
    if (!segment.has_kernel()) place_views(result_, segment, bindings, merger_.offers().sizes());
    for (const TensorId output : segment.outputs) {
      if (const TensorId input = overwritten_by(graph, output); input.valid())
        result_.aliases[output] = {input, strides_of(graph, input)};
    }
    trace_.add(step("segment",
                    fmt::format("segment {}{} has {}, for the {} scheduler{}", index,
                                segment.nvfuser ? fmt::format(", {},", group_text(*segment.nvfuser)) : "",
                                counted(length(segment.members), "op"), segment.scheduler,
                                requested != nullptr ? ", as requested" : ""),
                    segment.members,
                    {.kind = GroupEvent::Kind::Final,
                     .first = segment.outputs[0],
                     .segment = index,
                     .verdicts = segment.verdicts}));
  }

  /// `steps` has the step of each attempt.
  void add_cuts_into(int index, const std::vector<int>& steps) {
    std::map<int, Cut> cuts;
    for (const TensorId member : old_segments_[index].members) {
      if (nodes_.is_recomputed(member) && home_[member] != index) continue;
      for (const TensorId operand : producers(old_[member])) {
        const TensorId source = nodes_.source_of(operand);
        if (!source.valid() || old_[source].is_input() || home_[source] == index ||
            !std::ranges::binary_search(nodes_.readers(source), member))
          continue;
        Cut& cut = cuts.try_emplace(home_[source], Cut{.from = home_[source], .to = index}).first->second;
        cut.tensors.push_back(new_ids_[source]);
        // The earliest refusal that stands is one that nothing could lift, if there is one.
        const int refused = steps[merger_.standing_refusal({source, member}).value()];
        cut.step = cut.step < 0 ? refused : std::min(cut.step, refused);
      }
    }
    for (auto& [from, cut] : cuts) {
      std::ranges::sort(cut.tensors);
      cut.tensors.erase(std::ranges::unique(cut.tensors).begin(), cut.tensors.end());
      const Graph& graph = result_.graph;
      for (const TensorId tensor : cut.tensors)
        cut.bytes =
            cut.bytes + extent_of(graph, dimensions(graph, tensor)) * size_in_bytes(graph[tensor].type);
      cut.verdicts = trace_.steps()[cut.step].grouping->verdicts;
      cut.objection = leading_objection(cut.verdicts);
      cut.reason = cut.objection.text;
      if (!result_.segments[index].has_kernel() && cut.objection.kind != Objection::Kind::NoGain)
        cut.reason += "; what follows is only a view, so this cut costs no kernel";
      result_.cuts.push_back(std::move(cut));
    }
  }

  Merger& merger_;
  const Nodes& nodes_;
  const Graph& old_;
  Trace& trace_;
  std::vector<Segment> old_segments_;
  std::vector<const PinnedGroup*> pins_;  // By segment.
  IdVector<TensorId, int> home_;          // The segment that has the original.
  IdVector<TensorId, TensorId> new_ids_;
  std::map<std::pair<int, TensorId>, TensorId> copies_;
  Segmentation result_;
};

}  // namespace

Segmentation assemble(Merger& merger, Attempt whole, const Overrides& overrides, Bindings& bindings,
                      Trace& trace) {
  return Assembler(merger, trace).run(std::move(whole), overrides, bindings);
}

}  // namespace fusestep
