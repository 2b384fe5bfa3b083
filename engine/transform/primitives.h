#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "engine/transform/scheduling.h"

/// Changes to one tensor's loops. Axes are indices into its loop domain, negative from the end, and `why`
/// goes into the step's reason.
namespace fusestep {

/// N becomes [ceil(N / factor), factor], or [factor, ceil(N / factor)] for `TransformKind::OuterSplit`.
void split(Scheduling to, TensorId tensor, int axis, const Scalar& factor, std::string_view why = {},
           TransformKind kind = TransformKind::Split);

/// The result takes the lower of the two places.
void merge(Scheduling to, TensorId tensor, int outer, int inner, std::string_view why = {});

/// Each move is an old and a new index; the other axes fill the gaps in order.
void reorder(Scheduling to, TensorId tensor, const std::vector<std::pair<int, int>>& moves,
             std::string_view why = {});

/// Binds the axis in every tensor that shares its loop.
void parallelize(Scheduling to, TensorId tensor, int axis, ParallelType type, std::string_view why = {});

void set_memory_type(Scheduling to, TensorId tensor, MemoryType type, std::string_view why = {});

/// An index into the loop domain, wrapped and checked.
int loop_index(const Graph& graph, TensorId tensor, int axis);

/// A count of leading loops, wrapped (-1 is all of them) and checked.
int loop_position(const Graph& graph, TensorId tensor, int position);

/// How many leading loops can no longer change, because the tensor or a producer is computed inside them.
int shared_loop_count(const Graph& graph, TensorId tensor);

/// Refuses an axis that does not start at 0, for which a split's or a merge's index arithmetic is wrong.
void require_zero_start(const Graph& graph, TensorId tensor, AxisId axis);

}  // namespace fusestep
