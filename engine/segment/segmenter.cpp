#include "engine/segment/segmenter.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "engine/passes/simplify.h"
#include "engine/schedule/scheduler.h"
#include "engine/segment/extract.h"
#include "engine/support/containers.h"
#include "engine/support/union_find.h"

namespace fusestep {
namespace {

/// Empty outputs need no kernel, and neither does whatever leads only to them.
Dataflow needed_dataflow(Graph graph, GuardedSizes& sizes) {
  std::erase_if(graph.outputs,
                [&](const GraphOutput& output) { return is_empty(graph, output.tensor, sizes); });
  return Dataflow(graph);
}

/// Groups are named by their lowest tensor.
class Segmenter {
 public:
  Segmenter(const Graph& graph, GuardedSizes& sizes, Trace& trace)
      : graph_(graph),
        sizes_(sizes),
        trace_(trace),
        flow_(needed_dataflow(graph, sizes)),
        sets_(graph.tensors.size()) {
    std::ranges::copy_if(flow_.order, std::back_inserter(ops_),
                         [&](TensorId tensor) { return !graph[tensor].is_input(); });
  }

  void run(Segmentation& result) {
    if (ops_.empty()) return record("no kernel", "every output is empty or is an input", {}, Outcome::Done);
    const Acceptance whole = offer_members(ops_);
    if (whole.scheduler != nullptr) {
      record("keep whole",
             fmt::format("the {} scheduler accepts all {} ops as one kernel{}", whole.scheduler->name,
                         ops_.size(), " (" + verdicts_text(whole.verdicts) + ")"),
             ops_, Outcome::Done);
      result.segments.push_back(finished(ops_, whole));
      return;
    }
    record("keep whole",
           fmt::format("no scheduler accepts all {} ops as one kernel: {}", ops_.size(),
                       verdicts_text(whole.verdicts)),
           ops_, Outcome::Refused);
    for (const TensorId op : ops_) members_[op] = {op};
    const std::vector<Candidates> tiers = candidate_tiers();
    // Acceptance is not monotone: a larger group may gain the reference that a smaller one lacks.
    for (bool merged = true; merged;) {
      merged = false;
      for (const Candidates& tier : tiers) {
        while (merge_round(tier)) merged = true;
      }
    }
    collect(result);
  }

 private:
  using Pair = std::pair<TensorId, TensorId>;
  using Candidates = std::vector<Pair>;

  struct Refusal {
    size_t ops = 0;  // In the two groups together; when that grows, the pair is worth another try.
    std::string reason;
  };

  [[nodiscard]] TensorId group_of(TensorId tensor) const { return TensorId{sets_.find(tensor.index)}; }

  void record(std::string action, std::string reason, const std::vector<TensorId>& tensors, Outcome outcome) {
    Step step{.stage = Stage::Segment,
              .action = std::move(action),
              .reason = std::move(reason),
              .outcome = outcome};
    for (const TensorId tensor : tensors) step.subjects.push_back(subject(graph_, tensor));
    trace_.add(std::move(step));
  }

  Acceptance offer_members(const std::vector<TensorId>& members) {
    return offer(extract(graph_, segment_of(graph_, flow_, members)).graph, sizes_, Target());
  }

  [[nodiscard]] Segment finished(const std::vector<TensorId>& members, const Acceptance& acceptance) const {
    ensure(acceptance.scheduler != nullptr, "some scheduler accepts each group");
    Segment segment = segment_of(graph_, flow_, members);
    segment.scheduler = acceptance.scheduler->name;
    return segment;
  }

  /// Edges by falling size, and last the pairs of ops that read one tensor.
  std::vector<Candidates> candidate_tiers() {
    std::map<std::int64_t, Candidates, std::greater<>> by_bytes;
    for (const TensorId tensor : flow_.order) {
      const std::vector<TensorId>& readers = flow_.consumers[tensor];
      for (size_t each = 1; each < readers.size(); ++each)
        by_bytes[0].emplace_back(readers[each - 1], readers[each]);
      if (graph_[tensor].is_input()) continue;
      const Scalar bytes = extent_of(graph_, dimensions(graph_, tensor)) * size_in_bytes(graph_[tensor].type);
      // Any order of merges gives right kernels, so the sizes that decide it need no guard.
      const auto tier = std::bit_width(static_cast<std::uint64_t>(sizes_.shown(bytes)));
      for (const TensorId reader : readers)
        by_bytes[static_cast<std::int64_t>(tier)].emplace_back(tensor, reader);
    }
    std::vector<Candidates> tiers;
    for (auto& [bytes, tier] : by_bytes) tiers.push_back(std::move(tier));
    return tiers;
  }

  /// Each group merges at most once in a round, so a chain doubles its groups' size instead of being offered
  /// anew for each op.
  bool merge_round(const Candidates& candidates) {
    std::set<TensorId> grown;
    for (const auto& [first, second] : candidates) {
      const Pair groups = std::minmax({group_of(first), group_of(second)});
      if (groups.first == groups.second || grown.contains(groups.first) || grown.contains(groups.second))
        continue;
      if (try_merge(groups, first, second)) grown.insert(groups.first);
    }
    return !grown.empty();
  }

  bool try_merge(const Pair& groups, TensorId first, TensorId second) {
    const size_t ops = members_[groups.first].size() + members_[groups.second].size();
    if (const auto known = refusals_.find(groups); known != refusals_.end() && known->second.ops == ops)
      return false;
    std::vector<TensorId> members = members_[groups.first];
    members.insert(members.end(), members_[groups.second].begin(), members_[groups.second].end());

    TensorId between = group_between(groups.first, groups.second);
    if (!between.valid()) between = group_between(groups.second, groups.first);
    const Acceptance acceptance =
        between.valid()
            ? Acceptance{.verdicts =
                             {{{},
                               Objection{
                                   Objection::Kind::Cycle,
                                   fmt::format(
                                       "{} lies on a path between them, so no order of kernels would work",
                                       graph_[between].name)}}}}
            : offer_members(members);
    const std::string pair = fmt::format("the groups of {} and {}", graph_[first].name, graph_[second].name);
    if (acceptance.scheduler == nullptr) {
      record("merge groups", fmt::format("{} stay apart: {}", pair, verdicts_text(acceptance.verdicts)),
             {first, second}, Outcome::Refused);
      refusals_[groups] = {ops, verdicts_text(acceptance.verdicts)};
      return false;
    }
    record("merge groups",
           fmt::format("{} become one of {} ops, which the {} scheduler accepts", pair, ops,
                       acceptance.scheduler->name),
           {first, second}, Outcome::Done);
    sets_.join(groups.first.index, groups.second.index);
    members_[groups.first] = std::move(members);
    members_.erase(groups.second);
    return true;
  }

  [[nodiscard]] std::set<TensorId> successors(TensorId group) const {
    std::set<TensorId> groups;
    for (const TensorId member : members_.at(group)) {
      for (const TensorId reader : flow_.consumers[member]) groups.insert(group_of(reader));
    }
    groups.erase(group);
    return groups;
  }

  /// A third group on a path from `from` to `to`; invalid if there is none.
  [[nodiscard]] TensorId group_between(TensorId from, TensorId to) const {
    std::set<TensorId> seen = {from, to};
    for (std::vector<TensorId> pending = {from}; !pending.empty();) {
      const TensorId group = pending.back();
      pending.pop_back();
      for (const TensorId next : successors(group)) {
        if (next == to && group != from) return group;
        if (seen.insert(next).second) pending.push_back(next);
      }
    }
    return {};
  }

  [[nodiscard]] std::vector<TensorId> launch_order() const {
    std::map<TensorId, int> waiting_for;
    for (const auto& [group, members] : members_) {
      for (const TensorId next : successors(group)) ++waiting_for[next];
    }
    std::set<TensorId> ready;
    for (const auto& [group, members] : members_) {
      if (!waiting_for.contains(group)) ready.insert(group);
    }
    std::vector<TensorId> order;
    while (!ready.empty()) {
      order.push_back(ready.extract(ready.begin()).value());
      for (const TensorId next : successors(order.back())) {
        if (--waiting_for[next] == 0) ready.insert(next);
      }
    }
    ensure(order.size() == members_.size(), "the groups form no cycle");
    return order;
  }

  void collect(Segmentation& result) {
    std::map<TensorId, int> index_of_group;
    for (const TensorId group : launch_order()) {
      const int index = index_of_group[group] = length(result.segments);
      result.segments.push_back(finished(members_[group], offer_members(members_[group])));
      std::map<int, Cut> cuts;
      for (const TensorId input : result.segments.back().inputs) {
        if (graph_[input].is_input()) continue;
        const int from = index_of_group.at(group_of(input));
        const std::string& reason = refusals_.at(std::minmax({group, group_of(input)})).reason;
        cuts.try_emplace(from, Cut{.from = from, .to = index, .reason = reason})
            .first->second.tensors.push_back(input);
      }
      for (auto& [from, cut] : cuts) result.cuts.push_back(std::move(cut));
      record("segment",
             fmt::format("{} ops make kernel {}, for the {} scheduler", members_[group].size(), index,
                         result.segments.back().scheduler),
             result.segments.back().members, Outcome::Done);
    }
  }

  const Graph& graph_;
  GuardedSizes& sizes_;
  Trace& trace_;
  Dataflow flow_;
  std::vector<TensorId> ops_;
  UnionFind sets_;
  std::map<TensorId, std::vector<TensorId>> members_;
  std::map<Pair, Refusal> refusals_;
};

}  // namespace

Segmentation segment(Graph graph, GuardedSizes& sizes, Trace& trace) {
  Segmentation result{.graph = std::move(graph)};
  Segmenter(result.graph, sizes, trace).run(result);
  return result;
}

Segmentation keep_whole(Graph graph, Trace& trace) {
  Segment whole{.scheduler = "manual"};
  for (const TensorId tensor : graph.tensors.ids()) {
    (graph[tensor].is_input() ? whole.inputs : whole.members).push_back(tensor);
    if (!graph[tensor].is_input() && is_output(graph, tensor)) whole.outputs.push_back(tensor);
  }
  trace.add({.stage = Stage::Segment,
             .action = "keep whole",
             .reason = "the script schedules the fusion itself, so it is one kernel"});
  return {.graph = std::move(graph), .segments = {std::move(whole)}};
}

}  // namespace fusestep
