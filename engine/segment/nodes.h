#pragma once

#include <vector>

#include "engine/segment/segmentation.h"

namespace fusestep {

/// From the op that comes first to one that must follow it.
struct Edge {
  TensorId from;
  TensorId to;

  friend auto operator<=>(Edge, Edge) = default;
};

bool is_downcast(const Graph& graph, TensorId tensor);

/// A matmul, a scan, a sort or a scatter.
bool stands_alone(const Op& op);

/// The ops that the segmenter groups, and who reads whom.
///
/// A cheap op (an upcast, a broadcast, a squeeze, a permute, a fill or an iota) is no node. It is
/// *recomputed* by each group that needs it, so that a cut stores the small or narrow tensor before it. In
/// `exp(cast(broadcast(sum(x))))` the nodes are `sum` and `exp`, and `exp` reads `sum`.
class Nodes {
 public:
  /// Only what is in `flow` counts.
  Nodes(const Graph& graph, Dataflow flow);

  [[nodiscard]] const Graph& graph() const { return *graph_; }

  /// Rising, and so in topological order.
  [[nodiscard]] const std::vector<TensorId>& all() const { return nodes_; }
  [[nodiscard]] bool is_recomputed(TensorId tensor) const { return recomputed_[tensor] != 0; }

  /// The node or input behind the recomputed ops that end in `tensor`; invalid if there is none, as for an
  /// iota.
  [[nodiscard]] TensorId source_of(TensorId tensor) const;

  /// The nodes that read a node or an input, rising.
  [[nodiscard]] const std::vector<TensorId>& readers(TensorId tensor) const { return readers_[tensor]; }

  /// These nodes with the ops that they recompute, and what they read and write.
  [[nodiscard]] Segment segment_of(const std::vector<TensorId>& nodes) const;

  /// An output of the fusion stays a node even so. `all` and `readers` follow at the next `link`.
  void set_recomputed(TensorId tensor, bool recomputed) { recomputed_[tensor] = recomputed ? 1 : 0; }
  void link();

 private:
  const Graph* graph_;
  std::vector<TensorId> live_;
  IdVector<TensorId, char> recomputed_;
  std::vector<TensorId> nodes_;
  IdVector<TensorId, std::vector<TensorId>> readers_;

  // Marks for `segment_of`, which need no clearing as each call has a number of its own.
  mutable IdVector<TensorId, int> seen_in_;
  mutable int calls_ = 0;
};

}  // namespace fusestep
