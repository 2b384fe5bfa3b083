#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/lower/index.h"
#include "engine/lower/launch_plan.h"

namespace fusestep {

/// One element of a tensor's buffer.
struct Access {
  TensorId tensor;
  Index offset;
};

/// What an op reads in one operand slot.
struct Source {
  std::variant<Access, Scalar, Index> value;
  std::vector<Condition> when;  ///< For pad and cat: the first source whose conditions hold is taken.
};

/// The threads, or the blocks, that combine their partial results. `rank` counts within such a team.
struct Team {
  Index rank;
  Index size = 1;
  Index number;  ///< Which team of the block or of the grid this is.
  Index teams = 1;
};

/// How a team goes about a reduction or a row op, and the memory that it needs for that.
struct Teamwork {
  int lanes = 1;            ///< How many members share a warp and exchange values by shuffles.
  int lane_distance = 1;    ///< How far apart in the warp they are.
  std::int64_t chunk = 1;   ///< Accumulators per round of barriers; a scan's items; a scatter's window, or 0.
  std::int64_t fan_in = 1;  ///< The blocks in one group of a grid reduction's tree.
  std::int64_t scratch_bytes = 0;
  Index workspace_bytes;
};

struct Statement {
  enum class Kind : std::uint8_t {
    Loop,         ///< `variable` counts to `extent`.
    If,           ///< `conditions`.
    Allocate,     ///< The target's registers.
    Compute,      ///< The target's op, on `sources`. A lookup's first source has the stride `extent`.
    VectorCopy,   ///< `extent` lanes. In registers they lie `lane_stride` apart.
    Initialize,   ///< Sets the target to the reduction's identity.
    Accumulate,   ///< Folds the source, or the product of two, into the target.
    BlockReduce,  ///< Folds `extent` accumulators, from the target on, over `threads`, which all get them.
    GridReduce,   ///< The same over `threads` and `blocks`. Only the last block gets the results.
    Barrier,      ///< Orders the accesses to the target.

    /// `threads` apply the target's op to a row of `extent` elements, along which `variable` runs in each
    /// access. The row exists `when` the first source says. A scatter's last source is its number of writes.
    Row,
  };

  Kind kind = Kind::Compute;
  Access target;
  std::vector<Source> sources;

  /// Where the statement's element exists and is this thread's to write. Arithmetic on registers is harmless
  /// elsewhere, so only those that are also in `needed` must be tested.
  std::vector<Condition> conditions;
  std::vector<Condition> needed;

  AtomId variable;
  Index extent;
  bool unroll = false;
  Index lane_stride = 1;
  Team threads;
  Team blocks;
  Teamwork teamwork;
  std::vector<Statement> body;
};

/// Calls `visit` on each index that the statement itself, not its body, spells out.
template <typename Visit>
void for_each_index(const Statement& statement, Visit visit) {
  const auto visit_all = [&](const std::vector<Condition>& conditions) {
    for (const Condition& condition : conditions) {
      visit(condition.left);
      visit(condition.right);
    }
  };
  visit_all(statement.conditions);
  for (const Source& source : statement.sources) {
    visit_all(source.when);
    if (const auto* access = std::get_if<Access>(&source.value)) visit(access->offset);
    if (const auto* index = std::get_if<Index>(&source.value)) visit(*index);
  }
  for (const Index* index : {&statement.target.offset, &statement.extent, &statement.lane_stride,
                             &statement.blocks.size, &statement.blocks.number}) {
    visit(*index);
  }
}

/// Where a tensor that is no input or output of the kernel is kept.
struct Buffer {
  std::vector<int> loops;  ///< The loop axes that it spans, as indices.
  std::vector<std::int64_t> capacities;
  std::int64_t elements = 1;  ///< Padding included.
  bool zeroed = false;        ///< Some of it may be read without having been written.
};

/// An array in shared memory: a tensor's buffer, or the scratch space that all teamwork shares.
struct SharedArray {
  TensorId tensor;
  DataType type = DataType::Float;
  std::int64_t elements = 0;
  std::int64_t byte_offset = 0;
};

/// A loop nest with its indices, predicates, buffers and barriers: all that is left is to spell it.
struct Kernel {
  Graph graph;
  Atoms atoms;
  DataType index_type = DataType::Int32;
  LaunchPlan launch;
  std::vector<TensorId> parameter_tensors;  ///< For each parameter, the tensor that it serves, if any.
  std::map<TensorId, Buffer> buffers;
  std::vector<SharedArray> shared;
  std::vector<Statement> body;
};

}  // namespace fusestep
