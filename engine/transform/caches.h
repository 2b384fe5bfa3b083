#pragma once

#include <string>
#include <vector>

#include "engine/transform/scheduling.h"

/// Scheduling calls that add a tensor, and return it. An empty `name` is made up from the old tensor's.
namespace fusestep {

/// A copy of `tensor` that takes over all of its uses.
TensorId cache_after(Scheduling to, TensorId tensor, const std::string& name = {}, std::string_view why = {});

/// A copy of the tensor in operand `slot` of `consumer`, which only that slot reads. With `widen`, a narrow
/// float is kept in the type that it is computed in.
TensorId cache_operand(Scheduling to, TensorId consumer, int slot, const std::string& name, bool widen,
                       std::string_view why = {});

/// A tensor that takes over the definition of `tensor`, which becomes its copy. Both keep the loops.
TensorId cache_before(Scheduling to, TensorId tensor, const std::string& name = {},
                      std::string_view why = {});

/// A copy of an output that becomes the output in its place.
TensorId cache_fork(Scheduling to, TensorId tensor, const std::string& name = {});

/// What `rfactor` leaves of a Welford reduction: it folds whole (count, mean, M2) states, and not numbers.
inline constexpr Elementwise kWelfordMerge = {"welford_merge", 2, TypeRule::FloatMath, {}, nullptr};

inline bool is_welford(const Op& op) { return op.function == &kWelford || op.function == &kWelfordMerge; }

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
