#pragma once

#include <string>
#include <vector>

#include "engine/transform/scheduling.h"

/// Scheduling calls that add a tensor, and return it. An empty `name` is made up from the old tensor's.
namespace fusestep {

/// A copy of `tensor` that takes over all of its uses.
TensorId cache_after(Scheduling to, TensorId tensor, const std::string& name = {}, std::string_view why = {});

/// A tensor that takes over the definition of `tensor`, which becomes its copy. Both keep the loops.
TensorId cache_before(Scheduling to, TensorId tensor, const std::string& name = {},
                      std::string_view why = {});

/// A copy of an output that becomes the output in its place.
TensorId cache_fork(Scheduling to, TensorId tensor, const std::string& name = {});

/// Cuts a reduction in two. The new producer reduces the loop axes `axes` and iterates over the other
/// reduction axes, which `tensor` then reduces: [i, ro, ri] with `axes` {1} gives a producer [i, ro, ii] and
/// leaves [i, ri].
TensorId rfactor(Scheduling to, TensorId tensor, const std::vector<int>& axes, const std::string& name = {},
                 std::string_view why = {});

/// Makes `consumer` read `replacement` wherever it read `tensor`.
void redirect(Schedule& schedule, TensorId consumer, TensorId tensor, TensorId replacement);

/// Whether the op only moves one tensor's elements, unchanged.
bool is_copy(const Graph& graph, TensorId tensor);

}  // namespace fusestep
