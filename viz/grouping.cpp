#include "viz/grouping.h"

#include "engine/support/containers.h"

namespace fusestep::viz {

GroupHistory::GroupHistory(const Compilation& compilation) {
  const Segmentation& segmentation = compilation.segmentation.value();
  links_.resize(segmentation.graph.tensors.size());
  final_steps_.assign(segmentation.segments.size(), -1);
  const std::vector<Step>& steps = compilation.trace.steps();
  for (int index = 0; index < length(steps); ++index) {
    const Step& step = steps[index];
    if (step.stage != Stage::Segment) continue;
    if (first_step_ < 0) first_step_ = index;
    last_step_ = index;
    if (step.grouping && step.outcome == Outcome::Done) take_in(*step.grouping, index, segmentation);
  }
  // A script that schedules itself is one segment, with no event to say so.
  std::ranges::replace(final_steps_, -1, last_step_);
}

TensorId GroupHistory::leader(TensorId op, int step) const {
  while (links_[op].step <= step) op = links_[op].parent;
  return op;
}

void GroupHistory::link(TensorId first, TensorId second, int step) {
  TensorId larger = leader(first, step);
  TensorId smaller = leader(second, step);
  if (larger == smaller) return;
  if (links_[larger].ops < links_[smaller].ops) std::swap(larger, smaller);
  links_[smaller].parent = larger;
  links_[smaller].step = step;
  links_[larger].ops += links_[smaller].ops;
}

void GroupHistory::take_in(const GroupEvent& event, int step, const Segmentation& segmentation) {
  const auto link_members = [&](const Segment& segment) {
    for (const TensorId member : segment.members) link(segment.members.front(), member, step);
  };
  switch (event.kind) {
    case GroupEvent::Kind::Whole: std::ranges::for_each(segmentation.segments, link_members); break;
    case GroupEvent::Kind::Merge:
      link(event.first, event.second, step);
      joins_.push_back({event.first, event.second, step});
      break;
    case GroupEvent::Kind::Final:
      link_members(segmentation.segments.at(event.segment));
      final_steps_.at(event.segment) = step;
      break;
  }
}

}  // namespace fusestep::viz
