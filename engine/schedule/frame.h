#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/schedule/regions.h"
#include "engine/trace/verdict.h"
#include "engine/transform/axis_classes.h"

namespace fusestep {

/// The iteration space of a group of ops: the exact classes that its axes fall into, and a reference tensor
/// that has them all. Whatever is done to the reference's loops can then be done to every tensor's.
struct Frame {
  AxisClasses classes;
  Regions regions;
  TensorId reference;  ///< The first reduction, or else an output.
  std::vector<TensorId> reductions;

  /// The reference's real axes, each list from the slowest in memory to the fastest.
  std::vector<AxisId> kept;
  std::vector<AxisId> reduced;
  bool is_inner = false;  ///< The fastest axis of all is reduced.

  /// A tensor that has a reduced axis and follows a reduction; invalid if there is none.
  TensorId broadcast_back;

  /// Of the tensors that must outlive a reduction, the bytes for each element of the reduced axes.
  int persistent_bytes = 0;
};

/// The frame, or the reason why the group has none.
std::variant<Frame, Objection> find_frame(const Graph& graph);

Scalar extent_of(const Graph& graph, const std::vector<AxisId>& axes);

}  // namespace fusestep
