#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/ir/bindings.h"
#include "engine/schedule/frame.h"
#include "engine/schedule/target.h"
#include "engine/transform/scheduling.h"

namespace fusestep {

/// What a scheduler decides from.
struct Planning {
  const Graph& graph;
  const Frame& frame;
  GuardedSizes& sizes;
  Target target;
};

/// An automatic scheduler. It changes a schedule only through the calls that a script could make.
struct Scheduler {
  std::string_view name;

  /// Why it cannot make one kernel of the group; nothing if it can.
  std::optional<std::string> (*refusal)(const Planning& planning);

  /// `planning.graph` is the schedule's own.
  void (*schedule)(Scheduling to, const Planning& planning);
};

extern const Scheduler kPointwise;
extern const Scheduler kReduction;
extern const Scheduler kInnerPersistent;

/// Null if there is none of that name.
const Scheduler* find_scheduler(std::string_view name);

struct Acceptance {
  const Scheduler* scheduler = nullptr;  ///< The first that accepts.
  std::string refusals;                  ///< What each one before it said.
};

/// Offers a group, as a graph of its own, to the schedulers in turn; or only to `only`.
Acceptance offer(const Graph& group, GuardedSizes& sizes, const Scheduler* only = nullptr);

/// For a group that the scheduler accepts.
void apply_scheduler(Scheduling to, const Scheduler& scheduler, GuardedSizes& sizes);

}  // namespace fusestep
