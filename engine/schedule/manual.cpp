#include "engine/schedule/manual.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "engine/schedule/scheduler.h"
#include "engine/support/containers.h"
#include "engine/transform/caches.h"
#include "engine/transform/inlining.h"
#include "engine/transform/primitives.h"
#include "engine/transform/propagate.h"
#include "engine/transform/replay.h"

namespace fusestep {
namespace {

Scalar checked_factor(const Graph& graph, TensorId tensor, const ScheduleCall& call, GuardedSizes& sizes) {
  if (kind_of(call.factor.type()) == TypeKind::Integer &&
      !sizes.at_most(call.factor, 0, "it is a split's factor"))
    return cast(call.factor, DataType::Int);
  throw bad_input(
      fmt::format("cannot split axis {} of {} by {}: a factor is a positive integer", call.axes.at(0),
                  graph[tensor].name, as_double(sizes.bindings().number(call.factor))),
      {}, "use a factor of 1 or more; it need not divide the extent");
}

void apply_automatic(Scheduling to, const std::string& name, GuardedSizes& sizes, const Target& target) {
  const Scheduler* scheduler = find_scheduler(name);
  if (scheduler == nullptr) {
    std::vector<std::string_view> names;
    for (const Scheduler* each : all_schedulers()) names.push_back(each->name);
    throw unsupported(fmt::format("fusestep has no {} scheduler", name), {},
                      fmt::format("it has {}", fmt::join(names, ", ")));
  }
  if (to.schedule.version() > 0) {
    throw bad_input(fmt::format("the {} scheduler needs a fusion that is not scheduled yet", name), {},
                    "make this the first scheduling call");
  }
  const Acceptance acceptance = offer(to.graph(), sizes, target, scheduler);
  if (acceptance.scheduler == nullptr) {
    throw bad_input(
        fmt::format("the {} scheduler refuses this fusion ({})", name, verdicts_text(acceptance.verdicts)),
        {}, "remove the call, and the segmenter will cut the fusion");
  }
  apply_scheduler(to, *scheduler, sizes, target);
}

void apply_call(Scheduling to, const ScheduleCall& call, IdVector<TensorId, TensorId>& tensors,
                GuardedSizes& sizes, const Target& target) {
  const auto own = [&](TensorId id) {
    if (id.index >= tensors.size())
      throw bad_input("a scheduling call names a tensor that does not exist yet");
    return id.valid() ? tensors[id] : id;
  };
  const TensorId tensor = own(call.tensor);
  std::vector<TensorId> selected;
  for (const TensorId each : call.selected) selected.push_back(own(each));
  using enum ScheduleCall::Kind;
  switch (call.kind) {
    case Split:
      return split(to, tensor, call.axes.at(0), checked_factor(to.graph(), tensor, call, sizes), {},
                   call.inner ? TransformKind::Split : TransformKind::OuterSplit);
    case Merge:
      return merge(to, tensor, call.axes.at(0),
                   call.axes.size() > 1 ? call.axes[1] : loop_index(to.graph(), tensor, call.axes[0]) + 1);
    case Reorder: return reorder(to, tensor, call.moves);
    case Parallelize: return parallelize(to, tensor, call.axes.at(0), call.parallel);
    case Rfactor: tensors.add(rfactor(to, tensor, call.axes, call.name)); return;
    case CacheAfter: tensors.add(cache_after(to, tensor, call.name)); return;
    case CacheBefore: tensors.add(cache_before(to, tensor, call.name)); return;
    case CacheFork: tensors.add(cache_fork(to, tensor, call.name)); return;
    case SetMemoryType: return set_memory_type(to, tensor, call.memory);
    case TransformLike: return transform_like(to, tensor, selected);
    case ParallelizeLike: parallelize_like(to, tensor, call.position, selected, call.parallel_types); return;
    case InlineMost: return inline_most(to, selected);
    case InlineAt: return inline_at(to, tensor, call.position, call.best_effort, selected);
    case ComputeAt: return compute_at(to, tensor, own(call.other), call.position);
    case ReplayAs: return replay_as(to, tensor, own(call.other), sizes);
    case Automatic: return apply_automatic(to, call.name, sizes, target);
  }
}

/// An output that needs another layout is stored by a copy that the script cannot name, and so cannot
/// schedule. It takes its source's loops and bindings.
void follow_sources(Scheduling to, const IdVector<TensorId, TensorId>& named) {
  const Graph& graph = to.graph();
  for (const GraphOutput& output : graph.outputs) {
    const TensorId copy = output.tensor;
    if (contains(named, copy)) continue;
    const TensorId source = producers(graph[copy]).at(0);
    if (graph[source].is_input()) continue;
    replay(to, consumer_as_producer(graph, copy, source),
           "it only stores that tensor in the output's layout");
    using enum ParallelType;
    parallelize_like(to, source, -1, {copy}, {BIDx, BIDy, BIDz, TIDx, TIDy, TIDz});
  }
}

}  // namespace

void apply_calls(Scheduling to, const std::vector<ScheduleCall>& calls, IdVector<TensorId, TensorId> tensors,
                 GuardedSizes& sizes, const Target& target) {
  using enum ScheduleCall::Kind;
  const bool is_automatic = contains(calls | std::views::transform(&ScheduleCall::kind), Automatic);
  for (const ScheduleCall& call : calls) {
    to.trace.at(call.source);
    try {
      // Loops that are shared can no longer be changed.
      if (!is_automatic && contains(std::array{InlineMost, InlineAt, ComputeAt}, call.kind))
        follow_sources(to, tensors);
      apply_call(to, call, tensors, sizes, target);
    } catch (Error& error) {
      if (!error.position.known()) error.position = call.source;
      throw;
    }
  }
  to.trace.at({});
  if (!is_automatic) follow_sources(to, tensors);
}

}  // namespace fusestep
