#pragma once

#include <vector>

#include "engine/transform/scheduling.h"

/// Spreading one tensor's schedule, the reference's, over the fusion.
///
/// Each tensor follows the neighbour through which the most of the reference's axes reach it: a maximum
/// spanning tree. A path through a reduction or a broadcast loses axes, so softmax's output follows `exp` and
/// not the sum. An empty `selected` means every tensor.
namespace fusestep {

/// Replays the reference's transforms on the other tensors.
void transform_like(Scheduling to, TensorId reference, const std::vector<TensorId>& selected = {},
                    std::string_view why = {});

/// For each loop of each tensor, the index of the reference's loop that it corresponds to, or -1.
using LoopCorrespondence = IdVector<TensorId, std::vector<int>>;
LoopCorrespondence corresponding_loops(const Graph& graph, TensorId reference);

/// Copies the bindings of the reference's first `position` loops, if they are among `types` (or that is
/// empty). Returns the correspondence that it went by.
LoopCorrespondence parallelize_like(Scheduling to, TensorId reference, int position = -1,
                                    const std::vector<TensorId>& selected = {},
                                    const std::vector<ParallelType>& types = {});

}  // namespace fusestep
