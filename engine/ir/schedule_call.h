#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/ir/graph.h"

namespace fusestep {

/// One call of a manual schedule, as the script wrote it: axes and positions may be negative or out of range.
///
/// Tensors are those of the script's graph. The n-th call that returns a new tensor (rfactor and the caches)
/// gives it the id `graph.tensors.size() + n`, by which later calls refer to it.
struct ScheduleCall {
  enum class Kind : std::uint8_t {
    Split,        ///< `axes[0]` by `factor`; `inner`.
    Merge,        ///< `axes[0]` (outer) with `axes[1]` (inner); with one entry, that axis and the next.
    Reorder,      ///< `moves`: old and new index.
    Parallelize,  ///< `axes[0]` to `parallel`.
    Rfactor,      ///< `axes`.
    CacheAfter,
    CacheBefore,
    CacheFork,
    SetMemoryType,    ///< `memory`.
    TransformLike,    ///< `selected`, or all if it is empty.
    ParallelizeLike,  ///< `position`, `selected`, and `parallel_types` (all if empty).
    InlineMost,       ///< `selected`; no `tensor`.
    InlineAt,         ///< `position`, `best_effort`, `selected`.
    ComputeAt,        ///< `other` is the consumer; `position`.
    ReplayAs,         ///< `other` is the model.
    Automatic,        ///< Applies the automatic scheduler `name`; no `tensor`.
  };

  Kind kind = Kind::Split;
  TensorId tensor;
  TensorId other;
  std::vector<int> axes;
  Scalar factor;
  bool inner = true;
  std::vector<std::pair<int, int>> moves;
  ParallelType parallel = ParallelType::Serial;
  MemoryType memory = MemoryType::Local;
  int position = -1;
  bool best_effort = false;
  std::vector<TensorId> selected;
  std::vector<ParallelType> parallel_types;
  std::string name;  ///< Of the returned tensor, if the script gives it one.
  SourcePosition source;

  [[nodiscard]] bool returns_tensor() const { return kind >= Kind::Rfactor && kind <= Kind::CacheFork; }
};

}  // namespace fusestep
