#pragma once

#include <optional>
#include <vector>

#include "engine/transform/scheduling.h"

/// A reshape, a slice or a pad reads its operand at other indices than its own. What lies behind such a
/// *view* is a region of its own: it follows the view's loops by replay, and need not fit the frame. Region 0
/// is the frame's.
///
/// A tensor that is needed in two regions is needed at two indices at once, so it is computed once for each,
/// back to the kernel's inputs. That makes rotary embedding one kernel with no barrier.
namespace fusestep {

constexpr int kFrameRegion = 0;

/// For each tensor, the regions that need it, in rising order. An input that is only looked up is in none.
using Regions = IdVector<TensorId, std::vector<int>>;

/// Nothing if recomputation would multiply the work.
std::optional<Regions> find_regions(const Graph& graph, const Dataflow& flow);

/// Recomputes tensors until each is in one region, but for the inputs. Returns those outside the frame's,
/// consumers first.
std::vector<TensorId> separate_regions(Scheduling to);

/// Whether the op's transforms lie between its root and its logical domain.
bool is_view(const Graph& graph, TensorId tensor);

}  // namespace fusestep
