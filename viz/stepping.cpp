#include "viz/stepping.h"

#include <array>

#include "engine/support/containers.h"
#include "viz/timeline.h"

namespace fusestep::viz {
namespace {

int ancestor_at(const Trace& trace, int step, int depth) {
  while (trace.steps()[step].depth > depth) step = trace.steps()[step].parent;
  return step;
}

int step_over(const Trace& trace, int step, int way) {
  if (way > 0) return last_part(trace, step) + 1;
  return step == 0 ? 0 : ancestor_at(trace, step - 1, trace.steps()[step].depth);
}

int step_out(const Trace& trace, int step, int way) {
  const Step& start = trace.steps()[step];
  if (start.parent >= 0) return way > 0 ? last_part(trace, start.parent) + 1 : start.parent;
  for (; step >= 0 && step < length(trace.steps()); step += way) {
    const Step& each = trace.steps()[step];
    if (each.depth == 0 && (phase_of(each) != phase_of(start) || each.segment != start.segment)) break;
  }
  return step;
}

bool have_same_subjects(const Step& a, const Step& b) {
  return std::ranges::equal(a.subjects, b.subjects, {}, &Subject::name, &Subject::name);
}

using Likeness = bool (*)(const Step&, const Step&);

/// From the closest to the loosest.
constexpr std::array<Likeness, 5> kLikenesses = {
    [](const Step& a, const Step& b) {
      return a.stage == b.stage && a.action == b.action && a.reason == b.reason && have_same_subjects(a, b);
    },
    [](const Step& a, const Step& b) {
      return a.stage == b.stage && a.action == b.action && have_same_subjects(a, b);
    },
    [](const Step& a, const Step& b) {
      return a.stage == b.stage && a.action == b.action && a.segment == b.segment;
    },
    [](const Step& a, const Step& b) { return phase_of(a) == phase_of(b) && a.segment == b.segment; },
    [](const Step& a, const Step& b) { return phase_of(a) == phase_of(b); }};

}  // namespace

int step_from(const Trace& trace, int step, Stride stride, int way) {
  const int target = stride == Stride::In     ? step + way
                     : stride == Stride::Over ? step_over(trace, step, way)
                                              : step_out(trace, step, way);
  return std::clamp(target, 0, length(trace.steps()) - 1);
}

int corresponding_step(const Trace& before, int step, const Trace& now) {
  if (step < 0 || step >= length(before.steps())) return -1;
  const Step& wanted = before.steps()[step];
  for (const Likeness is_like : kLikenesses) {
    // The third of its kind stays the third, or becomes the last if there are fewer now.
    int earlier = 0;
    for (int index = 0; index < step; ++index) earlier += is_like(before.steps()[index], wanted) ? 1 : 0;
    int found = -1;
    for (int index = 0; index < length(now.steps()) && earlier >= 0; ++index) {
      if (!is_like(now.steps()[index], wanted)) continue;
      found = index;
      --earlier;
    }
    if (found >= 0) return found;
  }
  return -1;
}

}  // namespace fusestep::viz
