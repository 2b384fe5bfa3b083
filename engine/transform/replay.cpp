#include "engine/transform/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "engine/ir/extents.h"
#include "engine/ir/printer.h"
#include "engine/support/containers.h"
#include "engine/transform/primitives.h"

namespace fusestep {
namespace {

using Direction = Replay::Direction;
using Event = ReplayEvent::Kind;

/// Whether every use of the tensor goes through one slice or pad, so that it may compute just what that
/// reads.
bool feeds_one_resize(const Graph& graph, TensorId tensor) {
  const Dataflow flow(graph);
  std::set<TensorId> seen;
  int resizes = 0;
  for (std::vector<TensorId> pending = {tensor}; !pending.empty();) {
    const TensorId each = pending.back();
    pending.pop_back();
    if (is_output(graph, each)) return false;
    for (const TensorId consumer : flow.consumers[each]) {
      if (!seen.insert(consumer).second) continue;
      const OpKind kind = graph[consumer].op.kind;
      if (kind == OpKind::Reduce) return false;
      const bool resizes_it =
          (kind == OpKind::Slice || kind == OpKind::Pad) && graph[consumer].root != graph[consumer].logical;
      resizes += resizes_it ? 1 : 0;
      if (!resizes_it) pending.push_back(consumer);
    }
  }
  return resizes == 1;
}

class Replayer {
 public:
  Replayer(Scheduling to, const Replay& request)
      : to_(to),
        graph_(to.graph()),
        request_(request),
        model_(graph_[request.model]),
        target_(graph_[request.target]),
        position_(request.position < 0 ? length(model_.loop) : request.position),
        loops_before_(target_.loop),
        shared_loops_(shared_loop_count(graph_, request.target)),
        own_(history(graph_, request.target)),
        fixed_(transforms_leading_to(graph_, target_.logical)) {
    const bool from_root = request.direction == Direction::ProducerAsConsumer;
    history_ =
        transforms_leading_to(graph_, loop_axes(model_), from_root ? std::vector<AxisId>() : model_.logical);
    influenced_.reserve(history_.size());
    own_.reserve(own_.size() + history_.size());
    map_.reserve(request.pairs.size() + 2 * history_.size());
  }

  int run(std::string_view why) {
    const std::string what =
        request_.position < 0
            ? fmt::format("{} takes on all of {}'s loops", target_.name, model_.name)
            : fmt::format("{} takes on {} of {}", target_.name, first_loops(position_), model_.name);
    Step begin = event_step(action(), because(what, why), {.kind = Event::Begin, .pairs = request_.pairs});
    const Trace::Scope scope = to_.trace.open(std::move(begin));
    mark_backward();
    start_map();
    for (const TransformId transform : history_) visit_forward(transform);
    const int matched = order_loops();
    require_shared_loops_kept();
    return matched;
  }

 private:
  [[nodiscard]] std::string action() const {
    if (request_.direction == Direction::Sideways) return "replay";
    return request_.direction == Direction::ProducerAsConsumer ? "replay on producer" : "replay on consumer";
  }

  [[nodiscard]] Step event_step(std::string&& action, std::string&& reason, ReplayEvent&& event,
                                std::vector<AxisId> axes = {}) const {
    Step step =
        to_.step(std::move(action), std::move(reason), {request_.target, request_.model}, std::move(axes));
    step.stage = Stage::Replay;
    if (event.kind == Event::Skip) step.outcome = Outcome::Skipped;
    event.model = request_.model;
    event.target = request_.target;
    event.position = position_;
    step.replay = std::move(event);
    return step;
  }

  void record(std::string&& action, std::string&& reason, ReplayEvent&& event,
              std::vector<AxisId> axes = {}) const {
    to_.trace.add(event_step(std::move(action), std::move(reason), std::move(event), std::move(axes)));
  }

  [[nodiscard]] std::string name(AxisId axis) const { return axis_name(graph_, axis); }
  [[nodiscard]] std::string text(TransformId transform) const { return transform_text(graph_, transform); }

  // Only this pass decides influence. Spreading it forward would apply merges that nobody needs.
  void mark_backward() {
    marked_.reserve(position_ + 2 * history_.size());
    for (const LoopAxis loop : model_.loop | std::views::take(position_)) marked_.push_back(loop.axis);
    marked_.resize(position_);
    record("mark",
           fmt::format("{}'s loops {} are the ones to match, so they are marked", model_.name,
                       axis_names(graph_, marked_)),
           {.kind = Event::Mark}, marked_);
    for (const TransformId transform : std::views::reverse(history_)) {
      const std::vector<AxisId>& outputs = graph_[transform].outputs;
      const auto marked = std::ranges::find_first_of(outputs, marked_);
      if (marked == outputs.end()) continue;
      const std::vector<AxisId>& inputs = graph_[transform].inputs;
      influenced_.push_back(transform);
      marked_.insert(marked_.end(), inputs.begin(), inputs.end());
      record("influence",
             fmt::format("{} made the marked axis {}, so the mark climbs to {}", text(transform),
                         name(*marked), axis_names(graph_, inputs)),
             {.kind = Event::Influence, .transform = transform}, inputs);
    }
  }

  void start_map() {
    AxisPairs used;
    std::string listed;
    for (const auto& [theirs, ours] : request_.pairs) {
      map_.emplace_back(theirs, ours);
      if (!contains(marked_, theirs)) continue;
      used.emplace_back(theirs, ours);
      listed.append(listed.empty() ? "" : ", ").append(name(theirs)).append(" to ").append(name(ours));
    }
    std::vector<AxisId> passed_over;
    for (const AxisId axis : target_.logical) {
      const bool paired =
          std::ranges::find(request_.pairs, axis, &AxisPairs::value_type::second) != request_.pairs.end();
      if (graph_[axis].is_reduction() && !paired && request_.direction != Direction::ConsumerAsProducer)
        passed_over.push_back(axis);
    }
    std::string reason =
        used.empty() ? fmt::format("no marked axis has a partner in {}", target_.name)
                     : fmt::format("the root map carries the marks over to {}: {}", target_.name, listed);
    if (!passed_over.empty())
      reason += fmt::format("; its reduction {} has no partner and is passed over",
                            axis_names(graph_, passed_over));
    record("map", std::move(reason), {.kind = Event::Map, .pairs = std::move(used)});
  }

  [[nodiscard]] AxisId mapped(AxisId axis) const {
    for (const auto& [theirs, ours] : std::views::reverse(map_)) {
      if (theirs == axis) return ours;
    }
    return {};
  }

  [[nodiscard]] bool is_placeholder(AxisId axis) const {
    return !graph_[axis].definition.valid() && !contains(target_.root, axis);
  }

  /// The target's transform that consumes `axis`, if it has one.
  [[nodiscard]] TransformId use_of(AxisId axis) const {
    const auto found =
        std::ranges::find_if(own_, [&](TransformId each) { return contains(graph_[each].inputs, axis); });
    return found == own_.end() ? TransformId{} : *found;
  }

  void skip(TransformId transform, const std::string& why) {
    record("skip", fmt::format("{} is skipped: {}", text(transform), why),
           {.kind = Event::Skip, .transform = transform});
  }

  /// Skips a transform that is needed but impossible. Matching ends at the first loop that depends on it.
  void block(TransformId transform, const std::string& why) {
    blocked_.insert(blocked_.end(), graph_[transform].outputs.begin(), graph_[transform].outputs.end());
    skip(transform, why);
  }

  void visit_forward(TransformId id) {
    if (!contains(influenced_, id)) return skip(id, "no marked loop depends on it");
    const Transform& transform = graph_[id];
    std::vector<AxisId> inputs;
    inputs.reserve(transform.inputs.size());
    for (const AxisId input : transform.inputs) inputs.push_back(mapped(input));
    if (std::ranges::find_first_of(transform.inputs, blocked_) != transform.inputs.end()) {
      return block(id, "it builds on a transform that could not be replayed");
    }
    if (std::ranges::none_of(inputs, &AxisId::valid)) {
      return skip(
          id, fmt::format("{} has no partner for {}", target_.name, axis_names(graph_, transform.inputs)));
    }
    for (int slot = 0; slot < length(inputs); ++slot) {
      if (!inputs[slot].valid() && is_left_out(transform.inputs[slot]))
        return skip(id, "it is part of the reduction");
    }
    if (const TransformId existing = reusable(transform, inputs); existing.valid())
      return adopt(id, existing, Event::Reuse);
    if (const std::string obstacle = obstacle_to(transform, inputs); !obstacle.empty())
      return block(id, obstacle);
    apply(id, std::move(inputs));
  }

  /// A reduction axis of the model is gone in its consumers, and gets no placeholder there.
  [[nodiscard]] bool is_left_out(AxisId axis) const {
    return request_.direction != Direction::ProducerAsConsumer && graph_[axis].is_reduction() &&
           !mapped(axis).valid();
  }

  [[nodiscard]] TransformId reusable(const Transform& wanted, const std::vector<AxisId>& inputs) const {
    const auto fits = [&](AxisId own, AxisId input) {
      return own == input || (is_placeholder(own) && (!input.valid() || graph_[input].is_broadcast()));
    };
    for (const AxisId input : inputs) {
      const TransformId use = input.valid() ? use_of(input) : TransformId{};
      if (use.valid() && same_parameters(graph_[use], wanted) &&
          std::ranges::equal(graph_[use].inputs, inputs, fits))
        return use;
    }
    return {};
  }

  /// Why the target cannot have this transform; empty if it can.
  [[nodiscard]] std::string obstacle_to(const Transform& transform, const std::vector<AxisId>& inputs) const {
    if (transform.kind == TransformKind::Resize &&
        (request_.direction != Direction::ProducerAsConsumer || !feeds_one_resize(graph_, request_.target))) {
      return fmt::format("it would leave part of {} uncomputed", target_.name);
    }
    std::vector<AxisKind> kinds;
    for (const AxisId input : inputs) {
      if (!input.valid()) continue;
      if (contains(fixed_, use_of(input))) {
        return fmt::format("{}'s own op needs {} instead", target_.name, text(use_of(input)));
      }
      if (!graph_[input].is_broadcast()) add_once(kinds, graph_[input].kind);
    }
    if (kinds.size() > 1)
      return fmt::format("in {} it would merge a reduction axis with one that is kept", target_.name);
    return {};
  }

  AxisId add_placeholder() { return to_.schedule.add_axis({.kind = AxisKind::Broadcast}); }

  void apply(TransformId id, std::vector<AxisId> inputs) {
    for (AxisId& input : inputs) {
      if (!input.valid()) input = add_placeholder();
      require_zero_start(graph_, request_.target, input);
      drop_use_of(input);
    }
    const TransformId made = to_.schedule.add_transform(graph_[id], inputs);
    own_.push_back(made);
    replace_loops(inputs, graph_[made].outputs);
    adopt(id, made, Event::Apply);
  }

  void adopt(TransformId id, TransformId counterpart, Event kind) {
    const std::vector<AxisId>& outputs = graph_[counterpart].outputs;
    AxisPairs pairs;
    pairs.reserve(outputs.size());
    for (int each = 0; each < length(outputs); ++each) {
      pairs.emplace_back(graph_[id].outputs[each], outputs[each]);
      map_.push_back(pairs.back());
    }
    std::string reason = kind == Event::Reuse
                             ? fmt::format("{} is influenced, and {} already has it as {}", text(id),
                                           target_.name, text(counterpart))
                             : fmt::format("{} is influenced, so {} gets {}, which makes {}", text(id),
                                           target_.name, text(counterpart), axis_names(graph_, outputs));
    for (const AxisId input : graph_[counterpart].inputs) {
      if (is_placeholder(input))
        reason += fmt::format("; {} stands in for an axis that {} lacks", name(input), target_.name);
    }
    record(kind == Event::Reuse ? "reuse" : "apply", std::move(reason),
           {.kind = kind, .transform = id, .counterpart = counterpart, .pairs = std::move(pairs)}, outputs);
  }

  /// Puts `added` where the first of `removed` was in the target's loops.
  void replace_loops(const std::vector<AxisId>& removed, const std::vector<AxisId>& added) {
    std::vector<LoopAxis> loop;
    loop.reserve(target_.loop.size() + added.size());
    bool placed = false;
    for (const LoopAxis each : target_.loop) {
      if (!contains(removed, each.axis)) {
        loop.push_back(each);
      } else if (!std::exchange(placed, true)) {
        for (const AxisId axis : added) loop.push_back({axis});
      }
    }
    to_.schedule.edit_loops(request_.target).loop = std::move(loop);
  }

  /// Undoes the target's transform of `axis` and all that builds on it, so that `axis` is a loop again.
  void drop_use_of(AxisId axis) {
    const TransformId use = use_of(axis);
    if (!use.valid()) return;
    for (const AxisId output : graph_[use].outputs) drop_use_of(output);
    std::vector<AxisId> inputs = graph_[use].inputs;
    std::erase_if(inputs, [&](AxisId input) { return is_placeholder(input) && input != axis; });
    replace_loops(graph_[use].outputs, inputs);
    std::erase(own_, use);
    record("drop",
           fmt::format("{}'s own {} is undone, because {} is needed in another form", target_.name, text(use),
                       name(axis)),
           {.kind = Event::Drop, .counterpart = use}, {axis});
  }

  /// The target's axis for the model's loop `axis`, if it is to be the target's loop `index`.
  AxisId loop_for(AxisId axis, int index) {
    const AxisId partner = mapped(axis);
    if (partner.valid() && !graph_[partner].is_broadcast()) return partner;
    // Any broadcast will do, so one that is already in this place stays if it is shared or a placeholder.
    if (index < length(loops_before_) && contains(target_.loop, loops_before_[index])) {
      const AxisId present = loops_before_[index].axis;
      if (graph_[present].is_broadcast() &&
          (index < shared_loops_ || (!partner.valid() && is_placeholder(present))))
        return present;
    }
    return partner.valid() && !contains(front_, partner) ? partner : add_placeholder();
  }

  int order_loops() {
    AxisPairs pairs;
    pairs.reserve(position_);
    front_.reserve(position_);
    for (int index = 0; index < position_; ++index) {
      const AxisId axis = model_.loop[index].axis;
      if (is_left_out(axis)) continue;
      if (contains(blocked_, axis) || (mapped(axis).valid() && contains(fixed_, use_of(mapped(axis))))) break;
      front_.push_back(loop_for(axis, length(front_)));
      drop_use_of(front_.back());
      pairs.emplace_back(axis, front_.back());
    }
    // Placeholders keep later positions in line. After the last real axis only a compute-at position needs
    // them.
    while (request_.position < 0 && length(front_) > shared_loops_ && is_placeholder(front_.back())) {
      front_.pop_back();
      pairs.pop_back();
    }
    std::vector<LoopAxis> loop;
    loop.reserve(front_.size() + target_.loop.size());
    for (const AxisId axis : front_) {
      const auto present = std::ranges::find(target_.loop, axis, &LoopAxis::axis);
      loop.push_back(present == target_.loop.end() ? LoopAxis{axis} : *present);
    }
    for (const LoopAxis each : target_.loop) {
      const bool stale = is_placeholder(each.axis) && length(loop) >= shared_loops_;
      if (!contains(front_, each.axis) && !stale) loop.push_back(each);
    }
    if (loop != target_.loop) to_.schedule.edit_loops(request_.target).loop = std::move(loop);
    record("order",
           fmt::format("the matched axes {} go first, and the rest keep their order: {} loops as {}",
                       axis_names(graph_, front_), target_.name, axis_names(graph_, loop_axes(target_))),
           {.kind = Event::Order, .pairs = std::move(pairs)}, front_);
    return length(front_);
  }

  void require_shared_loops_kept() const {
    for (int index = 0; index < shared_loops_; ++index) {
      if (index < length(target_.loop) && target_.loop[index].axis == loops_before_[index].axis) continue;
      throw bad_input(
          fmt::format(
              "cannot replay {} on {}: that changes axis {}, {}, which lies inside compute-at position {} "
              "and is shared with other tensors",
              model_.name, target_.name, index, axis_text(graph_, loops_before_[index].axis), shared_loops_),
          {}, "inline from the outputs towards the inputs, after all splits, merges and reorders");
    }
  }

  Scheduling to_;
  const Graph& graph_;
  const Replay& request_;
  const Tensor& model_;
  const Tensor& target_;
  int position_;
  std::vector<LoopAxis> loops_before_;
  int shared_loops_;
  std::vector<TransformId> history_;     // The model's.
  std::vector<TransformId> influenced_;  // Those of history_ that the marked loops depend on.
  std::vector<TransformId> own_;         // The target's, as they now stand.
  std::vector<TransformId> fixed_;       // Those of own_ that belong to its op.
  std::vector<AxisId> marked_;
  std::vector<AxisId> blocked_;
  std::vector<AxisId> front_;  // The target's matched loops.
  AxisPairs map_;  // By id: positions would go stale after a skipped merge. The last pair of an axis counts.
};

}  // namespace

Replay producer_as_consumer(const Graph& graph, TensorId producer, TensorId consumer, int position) {
  AxisPairs pairs = root_map(graph, consumer, slots_of(graph, consumer, producer).at(0));
  for (auto& [first, second] : pairs) std::swap(first, second);
  return {Direction::ProducerAsConsumer, consumer, producer, std::move(pairs), position};
}

Replay consumer_as_producer(const Graph& graph, TensorId consumer, TensorId producer, int position) {
  return {Direction::ConsumerAsProducer, producer, consumer,
          root_map(graph, consumer, slots_of(graph, consumer, producer).at(0)), position};
}

int replay(Scheduling to, const Replay& request, std::string_view why) {
  return Replayer(to, request).run(why);
}

void replay_as(Scheduling to, TensorId target, TensorId model, GuardedSizes& sizes) {
  const Graph& graph = to.graph();
  if (target == model) return;
  const std::vector<AxisId> ours = dimensions(graph, target);
  const std::vector<AxisId> theirs =
      graph[model].logical.size() == ours.size() ? graph[model].logical : dimensions(graph, model);
  const std::string refusal =
      fmt::format("cannot replay {} on {}: the roots do not match", graph[model].name, graph[target].name);
  if (theirs.size() != ours.size()) {
    throw bad_input(
        fmt::format("{}, because {} has rank {} and {} has rank {}", refusal, graph[model].name,
                    theirs.size(), graph[target].name, ours.size()),
        {},
        "replay a tensor of the same rank, or use compute_at or transform_like, which follow the root maps");
  }
  Replay request{.direction = Direction::Sideways, .model = model, .target = target};
  for (int dim = 0; dim < length(ours); ++dim) {
    const IterDomain& first = graph[theirs[dim]];
    const IterDomain& second = graph[ours[dim]];
    if (!first.is_broadcast() && !second.is_broadcast() &&
        !sizes.equal(first.extent, second.extent, "replay_as pairs the two")) {
      throw bad_input(
          fmt::format("{}, because dimension {} has extent {} ({}) in one and {} ({}) in the other", refusal,
                      dim, sizes.shown(first.extent), axis_name(graph, theirs[dim]),
                      sizes.shown(second.extent), axis_name(graph, ours[dim])),
          {}, "replay a tensor of the same sizes, or repeat the splits and merges by hand");
    }
    request.pairs.emplace_back(theirs[dim], ours[dim]);
  }
  replay(to, request, "replay_as pairs their dimensions in order");
}

}  // namespace fusestep
