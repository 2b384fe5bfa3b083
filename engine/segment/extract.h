#pragma once

#include "engine/segment/segmentation.h"

namespace fusestep {

/// The segment as a graph of its own, whose ids count the segment's inputs and then its members.
///
/// A tensor that crosses a cut becomes a plain input, with no root and no reduction axes, and exactly the
/// layout that its writer gives it. Scalars need no carrying: the host evaluates them all.
Graph extract(const Graph& graph, const Segment& segment);

/// From an id of the whole graph to that of the extracted one, and back.
TensorId id_in_part(const Segment& segment, TensorId tensor);
TensorId id_in_whole(const Segment& segment, TensorId tensor);

/// A tensor of `from`, with new axes and transforms in `into`. It is not yet added there.
Tensor with_copied_axes(const Graph& from, Tensor tensor, Graph& into);

}  // namespace fusestep
