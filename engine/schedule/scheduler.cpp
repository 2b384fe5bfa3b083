#include "engine/schedule/scheduler.h"

#include <fmt/format.h>

#include <array>

namespace fusestep {
namespace {

constexpr std::array kSchedulers = {&kPointwise, &kReduction, &kInnerPersistent};

}  // namespace

const Scheduler* find_scheduler(std::string_view name) {
  for (const Scheduler* scheduler : kSchedulers) {
    if (scheduler->name == name) return scheduler;
  }
  return nullptr;
}

Acceptance offer(const Graph& group, GuardedSizes& sizes, const Scheduler* only) {
  const auto found = find_frame(group);
  if (const auto* refusal = std::get_if<std::string>(&found)) return {.refusals = *refusal};
  Acceptance acceptance;
  for (const Scheduler* scheduler : kSchedulers) {
    if (only != nullptr && scheduler != only) continue;
    const auto refusal = scheduler->refusal({group, std::get<Frame>(found), sizes});
    if (!refusal) {
      acceptance.scheduler = scheduler;
      break;
    }
    acceptance.refusals +=
        fmt::format("{}{}: {}", acceptance.refusals.empty() ? "" : "; ", scheduler->name, *refusal);
  }
  return acceptance;
}

void apply_scheduler(Scheduling to, const Scheduler& scheduler, GuardedSizes& sizes) {
  const Frame frame = std::get<Frame>(find_frame(to.graph()));
  const Trace::Scope scope =
      to.trace.open(to.step(std::string(scheduler.name),
                            fmt::format("the {} scheduler takes {} as its reference, since it spans all axes",
                                        scheduler.name, to.graph()[frame.reference].name),
                            {frame.reference}));
  scheduler.schedule(to, {to.graph(), frame, sizes});
}

}  // namespace fusestep
