#pragma once

#include <optional>
#include <vector>

#include "viz/timeline.h"

namespace fusestep::viz {

/// Which tensors a picture of domains shows, and over which steps it must hold still.
struct DomainFocus {
  Moment moment;                  ///< For a replay, the state in which it begins.
  std::vector<TensorId> tensors;  ///< From left to right, in the moment's graph: producers come first.
  std::optional<ReplaySteps> replay;

  friend bool operator==(const DomainFocus&, const DomainFocus&) = default;
};

/// Inside a replay, its model and its target, unless `tensor` names a third. Otherwise `tensor`, or else the
/// step's subject or an output, beside a consumer, or beside a producer if it has none.
///
/// `graph` is that of `chosen_segment`, or else of `segment_to_show`, as it stands after `step`. There
/// are no tensors if it lacks `tensor`.
DomainFocus domain_focus(const Compilation& compilation, const Graph& graph, int step,
                         const TensorRef& tensor = {}, std::optional<int> chosen_segment = {});

/// Every tensor of `graph`, which is the one at `moment`.
DomainFocus all_domains(const Graph& graph, Moment moment);

/// `tensor` between all its producers and all its consumers.
DomainFocus domains_around(const Graph& graph, Moment moment, TensorId tensor);

}  // namespace fusestep::viz
