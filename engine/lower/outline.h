#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"

namespace fusestep {

/// One line of a loop nest, without indices or predicates.
struct OutlineRow {
  enum class Kind : std::uint8_t { Loop, Allocate, Compute };
  Kind kind = Kind::Compute;
  int depth = 0;  ///< How many loops enclose it.

  /// What is allocated or computed; for a loop, the last tensor in it.
  TensorId tensor;

  /// A loop's axis in each tensor that shares it; the axes that a buffer spans.
  std::vector<AxisId> axes;
  ParallelType parallel = ParallelType::Serial;

  /// A loop's trip count, broadcasts promoted; a buffer's elements, per thread if it is local.
  std::int64_t count = 0;
};

/// The loop nest that a schedule stands for, finished or not. Throws if its inlining is illegal.
std::vector<OutlineRow> outline(const Graph& graph, const Bindings& bindings);

}  // namespace fusestep
