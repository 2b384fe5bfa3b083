#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "engine/trace/trace.h"

namespace fusestep::viz {

/// A kind of step at which continuing and playing stop.
struct Breakpoint {
  enum class Kind : std::uint8_t {
    TensorChanges,  ///< `name` is the tensor.
    RefusedMerge,
    Action,  ///< `name` is the action.
    Step,
  };

  Kind kind = Kind::Step;
  std::string name;
  int step = -1;
  bool enabled = true;

  static Breakpoint on_change_of(std::string tensor) { return {Kind::TensorChanges, std::move(tensor)}; }
  static Breakpoint on_refused_merge() { return {Kind::RefusedMerge}; }
  static Breakpoint on_action(std::string action) { return {Kind::Action, std::move(action)}; }
  static Breakpoint at(int step) { return {.kind = Kind::Step, .step = step}; }

  /// Enabled or not.
  friend bool operator==(const Breakpoint& a, const Breakpoint& b) {
    return a.kind == b.kind && a.name == b.name && a.step == b.step;
  }
};

/// Such as "when T5 changes".
std::string describe(const Breakpoint& breakpoint);

/// Whether the step is of the breakpoint's kind, even if that is disabled.
bool applies(const Breakpoint& breakpoint, const Trace& trace, int step);

/// The first enabled breakpoint that applies; null if there is none.
const Breakpoint* breakpoint_at(std::span<const Breakpoint> breakpoints, const Trace& trace, int step);

/// The first step with a breakpoint on the way from `from`, which is left out, to `until`, in either
/// direction.
std::optional<int> next_stop(std::span<const Breakpoint> breakpoints, const Trace& trace, int from,
                             int until);

}  // namespace fusestep::viz
