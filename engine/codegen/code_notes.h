#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/ir/graph.h"

namespace fusestep {

struct Kernel;

/// A stretch of generated code that spells an index or a predicate, and what in the schedule made it. Ids are
/// those of the kernel's graph.
struct CodeSpan {
  enum class Kind : std::uint8_t {
    Variable,   ///< A loop's counter, or a block or thread index.
    Index,      ///< Computed from variables.
    Split,      ///< A predicate, since `cause` may not divide `axis`.
    Resize,     ///< A predicate, since `cause` passes an end of `axis`.
    Parallel,   ///< A predicate, since the launch may be longer than `axis`.
    OneWriter,  ///< A predicate that picks one of the threads or blocks that hold the same value.
    FirstTime,  ///< A predicate that skips the repeats along a broadcast.
    Choice,     ///< Any other predicate: which operand has the element, or whether there is one.
  };

  Kind kind = Kind::Index;
  int line = 0;      ///< From 1.
  size_t begin = 0;  ///< In bytes of that line.
  size_t end = 0;

  TensorId tensor;                      ///< Whose axes and transforms the others are.
  AxisId axis;                          ///< What it indexes or tests, if that is one axis.
  std::vector<LoopAxis> loops;          ///< Whose variables it depends on.
  std::vector<TransformId> transforms;  ///< Those that lead to these loops, oldest first.
  TransformId cause;

  [[nodiscard]] bool is_predicate() const { return kind != Kind::Variable && kind != Kind::Index; }
};

struct AnnotatedCode {
  std::string text;
  std::vector<TensorId> tensors;  ///< For each line, from 0, the kernel's tensor that it is about, if any.
  std::vector<CodeSpan> spans;    ///< By line. A span comes after those that it contains.

  /// From a loop's axis in any tensor that shares the loop, to the axis that its counter is named after.
  std::map<AxisId, AxisId> counters;
};

/// The texts of `generate_cuda` and of `to_string`, with their spans.
AnnotatedCode annotated_cuda(const Kernel& kernel);
AnnotatedCode annotated_loops(const Kernel& kernel);

/// The graph that the ids refer to: the schedule's, with the copies that lowering added.
const Graph& graph_of(const Kernel& kernel);

}  // namespace fusestep
