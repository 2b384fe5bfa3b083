// Replay between random neighbours with random histories, judged without the engine's own AxisMatch.

#include "engine/transform/replay.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "engine/ir/printer.h"
#include "engine/transform/primitives.h"
#include "tests/property/cases.h"
#include "tests/property/fusions.h"

namespace fusestep::property {
namespace {

constexpr std::string_view kAnything = "*";

/// Spells a loop's index in terms of the element's, as in `(x0 & x1) / 4`. An axis that none of the named
/// ones goes into is `*`: the target has one value along it, so any index will do.
std::string formula(const Graph& graph, AxisId axis, const std::map<AxisId, std::string>& named) {
  if (named.contains(axis)) return named.at(axis);
  if (!graph[axis].definition.valid()) return std::string(kAnything);
  const Transform& transform = graph[graph[axis].definition];
  std::string first = formula(graph, transform.inputs.front(), named);
  const std::string last = formula(graph, transform.inputs.back(), named);
  if (first == kAnything && last == kAnything) return first;
  if (transform.kind == TransformKind::Merge) return fmt::format("({} & {})", first, last);
  return fmt::format("({} {} {}{})", first, axis == transform.outputs[0] ? '/' : '%',
                     transform.kind == TransformKind::OuterSplit ? "1/" : "", to_string(transform.factor));
}

/// Whether the loops visit each element once: the history uses up every real axis, and none twice.
bool loops_cover(const Graph& graph, TensorId tensor) {
  std::vector<AxisId> left = graph[tensor].root;
  std::vector<AxisId> used = loop_axes(graph[tensor]);
  for (const TransformId id : history(graph, tensor)) {
    left.insert(left.end(), graph[id].outputs.begin(), graph[id].outputs.end());
    used.insert(used.end(), graph[id].inputs.begin(), graph[id].inputs.end());
  }
  std::erase_if(left, [&](AxisId axis) { return graph[axis].is_broadcast(); });
  std::erase_if(used, [&](AxisId axis) { return graph[axis].is_broadcast(); });
  return std::ranges::is_permutation(left, used);
}

void transform_randomly(Scheduling to, TensorId tensor, Random& random) {
  const Graph& graph = to.graph();
  for (int left = random.below(6); left > 0 && !graph[tensor].loop.empty(); --left) {
    const std::vector<int> order = random.permutation(length(graph[tensor].loop));
    const IterDomain& first = graph[graph[tensor].loop[order.front()].axis];
    const IterDomain& last = graph[graph[tensor].loop[order.back()].axis];
    const bool can_merge =
        order.size() > 1 && (first.kind == last.kind || first.is_broadcast() || last.is_broadcast());
    const int choice = random.below(5);
    if (choice < 2 && can_merge) {
      merge(to, tensor, order.front(), order.back());
    } else if (choice == 2) {
      reorder(to, tensor, {{order.front(), order.back()}});
    } else {
      split(to, tensor, order.front(), random.between(2, 3), {},
            random.percent(80) ? TransformKind::Split : TransformKind::OuterSplit);
    }
  }
}

/// What is wrong with the target's loops after a replay that claims `matched` of them.
std::string mismatch(const Graph& graph, const Replay& request, int matched) {
  std::map<AxisId, std::string> named;
  for (const auto& [theirs, ours] : request.pairs) {
    if (!graph[ours].is_broadcast()) named[theirs] = named[ours] = axis_name(graph, ours);
  }
  for (const AxisId axis : graph[request.target].root) {
    if (!graph[axis].is_broadcast()) named.try_emplace(axis, "unpaired");
  }
  std::vector<AxisId> wanted = loop_axes(graph[request.model]);
  wanted.resize(request.position);
  bool may_stop_early = false;
  if (request.direction == Replay::Direction::ConsumerAsProducer) {
    std::erase_if(wanted, [&](AxisId axis) { return graph[axis].is_reduction(); });
    may_stop_early = graph[request.target].op.kind == OpKind::Reduce;  // It cannot merge kept with summed.
  }
  if (matched > length(wanted) || (matched < length(wanted) && !may_stop_early))
    return fmt::format("{} loops match, not {}", matched, wanted.size());
  for (int loop = 0; loop < matched; ++loop) {
    const std::string theirs = formula(graph, wanted[loop], named);
    const std::string ours = formula(graph, graph[request.target].loop.at(loop).axis, named);
    if (ours != theirs) return fmt::format("loop {} is {}, not {}", loop, ours, theirs);
  }
  return loops_cover(graph, request.target) ? "" : "the loops do not visit each element once";
}

std::string check_replay(Random& random, bool on_producer, std::map<std::string, int>& steps) {
  Schedule schedule(random_fusion(random, Family::Any).graph);
  Trace trace;
  const Scheduling to{schedule, trace};
  const Graph& graph = schedule.graph();
  std::vector<TensorId> readers = graph.tensors.ids();
  std::erase_if(readers, [&](TensorId each) { return producers(graph[each]).empty(); });
  const TensorId consumer = random.pick(readers);
  const TensorId producer = random.pick(producers(graph[consumer]));
  const TensorId model = on_producer ? consumer : producer;
  transform_randomly(to, on_producer ? producer : consumer, random);
  // The second round finds the placeholders and the transforms of the first in its way.
  for (int round = 0; round < 2; ++round) {
    transform_randomly(to, model, random);
    const int position = random.between(0, length(graph[model].loop));
    const Replay request = on_producer ? producer_as_consumer(graph, producer, consumer, position)
                                       : consumer_as_producer(graph, consumer, producer, position);
    const int version = schedule.version();
    std::string complaint = mismatch(graph, request, replay(to, request));
    const int transforms = graph.transforms.size();
    const std::vector<LoopAxis> loops = graph[request.target].loop;
    const auto is_same = [&](LoopAxis first, LoopAxis second) {
      return first == second || (graph[first.axis].is_broadcast() && graph[second.axis].is_broadcast());
    };
    if (complaint.empty()) complaint = mismatch(graph, request, replay(to, request));
    if (complaint.empty() && (graph.transforms.size() != transforms ||
                              !std::ranges::equal(loops, graph[request.target].loop, is_same)))
      complaint = "the same replay changed the loops a second time";
    if (complaint.empty()) continue;
    return fmt::format("{} as {} at {}: {}\nbefore: {}after: {}", graph[request.target].name,
                       graph[model].name, position, complaint, to_string(schedule.graph_at(version)),
                       to_string(graph));
  }
  for (const Step& step : trace.steps()) ++steps[step.action];
  return {};
}

class Replays : public testing::TestWithParam<bool> {};

TEST_P(Replays, MakeTheFirstLoopsMatchAndKeepEveryElement) {
  std::map<std::string, int> steps;
  if (!for_each_case(3000, [&](Random& random) { return check_replay(random, GetParam(), steps); })) return;
  for (const char* action : {"apply", "reuse", "skip", "drop"}) EXPECT_GT(steps[action], 100) << action;
}

INSTANTIATE_TEST_SUITE_P(, Replays, testing::Bool(),
                         [](const auto& each) { return each.param ? "OnProducer" : "OnConsumer"; });

}  // namespace
}  // namespace fusestep::property
