#pragma once

#include <string_view>

#include "engine/ir/bindings.h"
#include "engine/ir/root_map.h"
#include "engine/transform/scheduling.h"

/// Transform replay: making one tensor, the target, loop as another does, the model.
///
/// A backward pass marks the model's first N loop axes and carries that influence up its history. A forward
/// pass repeats only the influenced transforms on the target. With model [A, B, C] -> [C/4, A*B, 4] and N =
/// 1, the target becomes [C/4, A, B, 4]: the split is replayed and the merge is not.
///
/// Where the target lacks an axis that a merge or a loop needs, it gets a placeholder: a broadcast that
/// belongs to no shape. Histories then have the same form on both sides, and inlining only has to promote
/// extents.
namespace fusestep {

struct Replay {
  enum class Direction : std::uint8_t {
    ProducerAsConsumer,  ///< From the model's root to the target's logical domain.
    ConsumerAsProducer,  ///< From the model's logical domain to the target's root.
    Sideways,            ///< Between the logical domains of any two tensors.
  };

  Direction direction = Direction::ProducerAsConsumer;
  TensorId model;
  TensorId target;
  AxisPairs pairs;    ///< The model's axis, then the target's.
  int position = -1;  ///< N; -1 replays all of the model's loops.
};

/// For a producer and a consumer, with the root map of the first slot that joins them.
Replay producer_as_consumer(const Graph& graph, TensorId producer, TensorId consumer, int position = -1);
Replay consumer_as_producer(const Graph& graph, TensorId consumer, TensorId producer, int position = -1);

/// Returns how many of the target's leading loops now match. That is less than N where the model's reduction
/// axes are left out, or where a transform clashes with the target's own op.
///
/// Refuses to change a loop that the target already shares with another tensor.
int replay(Scheduling to, const Replay& request, std::string_view why = {});

/// Gives `target` all of `model`'s transforms, pairing their dimensions in order. Their extents must agree,
/// but a broadcast may stand against a real axis.
void replay_as(Scheduling to, TensorId target, TensorId model, GuardedSizes& sizes);

}  // namespace fusestep
