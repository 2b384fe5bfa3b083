#include "viz/replay_progress.h"

namespace fusestep::viz {
namespace {

void add(ReplayProgress& progress, const Step& step) {
  const ReplayEvent& event = *step.replay;
  using enum ReplayEvent::Kind;
  switch (event.kind) {
    case Influence: progress.influenced.insert(event.transform); [[fallthrough]];
    case Mark: progress.marked.insert(step.axes.begin(), step.axes.end()); break;
    case Map: progress.mapped = event.pairs; break;
    case Apply: progress.applied.insert(event.counterpart); break;
    case Reuse: progress.reused.insert(event.counterpart); break;
    case Skip: progress.skipped.insert(event.transform); break;
    case Order: progress.matched = event.pairs; break;
    case Begin:
    case Drop: break;  // The target's loops show what was dropped.
  }
}

}  // namespace

ReplayProgress replay_progress(const Trace& trace, ReplaySteps replay, int step) {
  ReplayProgress progress{.begin = &*trace.steps().at(replay.first).replay};
  for (int index = replay.first; index <= std::min(step, replay.last); ++index) {
    const auto& event = trace.steps()[index].replay;
    progress.current = event ? &*event : nullptr;
    if (event) add(progress, trace.steps()[index]);
  }
  return progress;
}

}  // namespace fusestep::viz
