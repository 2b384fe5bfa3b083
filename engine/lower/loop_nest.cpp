#include "engine/lower/loop_nest.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/ir/printer.h"
#include "engine/lower/rows.h"
#include "engine/lower/teamwork.h"
#include "engine/support/containers.h"
#include "engine/transform/caches.h"

namespace fusestep {
namespace {

using Kind = Statement::Kind;
using Statements = std::vector<Statement>;

// Unrolling keeps a small buffer in registers, but a long loop only swells the code.
constexpr std::int64_t kLongestUnrolled = 128;

void append(Statements& statements, Statements more) {
  if (statements.empty()) {
    statements = std::move(more);
  } else {
    statements.insert(statements.end(), std::make_move_iterator(more.begin()),
                      std::make_move_iterator(more.end()));
  }
}

class NestBuilder {
 public:
  NestBuilder(const LoopModel& model, const Kernel& kernel, Indexer& indexer, IndexAlgebra& algebra,
              StatementMaker& maker)
      : model_(model),
        graph_(model.graph),
        kernel_(kernel),
        indexer_(indexer),
        algebra_(algebra),
        maker_(maker) {}

  Statements level(const std::vector<LoopNode>& nodes) {
    Statements statements;
    std::vector<TensorId> unsynchronized;  // Written at this level since the last barrier.
    TensorId synchronized;
    for (const LoopNode& node : nodes) {
      if (const TensorId awaited = first_awaited(unsynchronized, node); awaited.valid()) {
        statements.push_back({.kind = Kind::Barrier, .target = {synchronized = awaited}});
        unsynchronized.clear();
      }
      for (const TensorId tensor : node.tensors) {
        const Tensor& each = graph_[tensor];
        if (each.memory != MemoryType::Local && kernel_.buffers.contains(tensor))
          unsynchronized.push_back(tensor);
        if (each.memory == MemoryType::Local && each.compute_at == depth())
          statements.push_back({.kind = Kind::Allocate, .target = {tensor}});
        if (starts_reduction(tensor)) append(statements, initialize(tensor));
      }
      if (node.is_loop()) {
        append(statements, loop(node));
      } else {
        statements.push_back(maker_.compute(node.tensors[0], indices_));
      }
      for (const TensorId tensor : node.tensors) {
        if (starts_reduction(tensor)) append(statements, combine(tensor));
      }
    }
    // The next pass through the enclosing loop overwrites what slower threads may still be reading.
    if (synchronized.valid() && !serial_loops_.empty())
      statements.push_back({.kind = Kind::Barrier, .target = {synchronized}});
    return statements;
  }

 private:
  [[nodiscard]] int depth() const { return length(indices_); }

  /// A tensor among `written` of which the node reads another thread's elements.
  [[nodiscard]] TensorId first_awaited(const std::vector<TensorId>& written, const LoopNode& node) const {
    for (const TensorId producer : written) {
      for (const TensorId consumer : model_.flow.consumers[producer]) {
        if (!contains(node.tensors, consumer)) continue;
        if (!maker_.idle_threads(producer).empty() || maker_.leaves_threads_out(producer) ||
            model_.visibility(producer, consumer).crossing != Crossing::None)
          return producer;
      }
    }
    return {};
  }

  Statements loop(const LoopNode& node) {
    if (graph_[node.tensors[0]].op.works_on_rows()) return over_rows(node.tensors[0]);
    const Index extent = algebra_.size(model_.extent(node));
    if (node.parallel == ParallelType::Vectorize && extent != 1) return vector_loop(node, extent);
    return open_loop(node.axes.back(), node.parallel, extent, [&] { return level(node.children); });
  }

  /// Runs `inside` with the loop's index pushed. Only a serial loop of more than one step is written out.
  template <typename Body>
  Statements open_loop(AxisId axis, ParallelType parallel, const Index& extent, Body inside) {
    const bool is_serial = !is_launch_index(parallel) && extent != 1;
    const Index index = is_serial     ? algebra_.loop_variable(axis, extent)
                        : extent == 1 ? 0
                                      : indexer_.launch_index(parallel);
    if (is_serial) serial_loops_.emplace_back(&index, &extent);
    indices_.push_back(index);
    Statements body = inside();
    indices_.pop_back();
    if (is_serial) serial_loops_.pop_back();
    if (!is_serial || body.empty()) return body;
    const bool unroll = (parallel == ParallelType::Unroll || parallel == ParallelType::Vectorize) &&
                        extent.constant().value_or(kLongestUnrolled + 1) <= kLongestUnrolled;
    Statements result;
    result.push_back({.kind = Kind::Loop,
                      .variable = index.terms()[0].atoms[0],
                      .extent = extent,
                      .unroll = unroll,
                      .body = std::move(body)});
    return result;
  }

  Statements vector_loop(const LoopNode& node, const Index& extent) {
    const TensorId tensor = node.tensors[0];
    const AxisId axis = node.axes[0];
    for (int inner = depth() + 1; inner < length(graph_[tensor].loop); ++inner) {
      const AxisId other = graph_[tensor].loop[inner].axis;
      if (graph_[other].is_broadcast() || model_.sharing.extent(other) == 1) continue;
      throw bad_input(
          fmt::format("cannot vectorize {} of {}: it is not the innermost loop, since {} lies inside it",
                      axis_text(graph_, axis), graph_[tensor].name, axis_text(graph_, other)),
          graph_[tensor].position, "reorder the vector axis to the end");
    }
    const std::vector<TensorId> sources = producers(graph_[tensor]);
    const bool stays_in_registers = graph_[tensor].memory == MemoryType::Local && sources.size() == 1 &&
                                    graph_[sources[0]].memory == MemoryType::Local;
    std::vector<Index> indices = indices_;
    const Index lane = algebra_.loop_variable(axis, extent);
    indices.push_back(lane);
    indices.resize(graph_[tensor].loop.size());
    if (stays_in_registers && is_copy(graph_, tensor))
      return open_loop(axis, ParallelType::Unroll, extent, [&] { return level(node.children); });
    Statements copy;
    copy.push_back(maker_.vectorize(maker_.compute(tensor, indices), axis, lane));
    return copy;
  }

  [[nodiscard]] bool starts_reduction(TensorId tensor) const {
    const std::vector<LoopAxis>& loop = graph_[tensor].loop;
    const auto first =
        std::ranges::find_if(loop, [&](LoopAxis each) { return graph_[each.axis].is_reduction(); });
    return first != loop.end() && first - loop.begin() == depth();
  }

  /// The accumulators that lie inside the tensor's first reduction loop. They are the innermost part of its
  /// buffer, so they are adjacent: this gives the first, and how many there are.
  std::pair<Access, std::int64_t> accumulators(TensorId tensor) {
    const Buffer& buffer = kernel_.buffers.at(tensor);
    std::int64_t count = 1;
    for (int each = 0; each < length(buffer.loops); ++each) {
      if (buffer.loops[each] >= depth()) count *= buffer.capacities[each];
    }
    std::vector<Index> indices = indices_;
    indices.resize(graph_[tensor].loop.size());
    return {indexer_.own_element(tensor, indexer_.locate(tensor, indices)), count};
  }

  Statements initialize(TensorId tensor) {
    const auto [first, count] = accumulators(tensor);
    if (count == 1) return {{.kind = Kind::Initialize, .target = first}};
    const AxisId innermost = graph_[tensor].loop[kernel_.buffers.at(tensor).loops.back()].axis;
    return open_loop(innermost, ParallelType::Unroll, count, [&] {
      return Statements{{.kind = Kind::Initialize, .target = {tensor, first.offset + indices_.back()}}};
    });
  }

  Statements combine(TensorId tensor) {
    std::vector<ParallelType> reduced;
    for (const LoopAxis loop : graph_[tensor].loop) {
      if (graph_[loop.axis].is_reduction() && model_.is_parallel(loop)) reduced.push_back(loop.parallel);
    }
    const auto [first, count] = accumulators(tensor);
    Statement reduce{.kind = Kind::BlockReduce,
                     .target = first,
                     .extent = count,
                     .threads = indexer_.team(kThreadIndices, reduced)};
    if (Team blocks = indexer_.team(kBlockIndices, reduced); blocks.size != 1) {
      // A block may run ahead of the one that reads its values, so each pass through the enclosing loops
      // needs a workspace of its own.
      for (const auto& [index, extent] : serial_loops_) {
        blocks.number = blocks.number * *extent + *index;
        blocks.teams = blocks.teams * *extent;
      }
      reduce.kind = Kind::GridReduce;
      reduce.blocks = blocks;
    } else if (reduce.threads.size == 1) {
      return {};
    }
    reduce.teamwork = plan_reduction(kernel_, reduce, algebra_.atoms());
    return {reduce};
  }

  /// Opens the tensor's remaining loops, but for those along its op's row.
  Statements over_rows(TensorId tensor) {
    if (depth() == length(graph_[tensor].loop)) return {maker_.row(tensor, indices_)};
    const LoopAxis loop = graph_[tensor].loop[depth()];
    const bool is_skipped =
        graph_[loop.axis].is_broadcast() || contains(axes_of_row(graph_, tensor), loop.axis);
    return open_loop(loop.axis, loop.parallel,
                     is_skipped ? 1 : algebra_.size(model_.sharing.extent(loop.axis)),
                     [&] { return over_rows(tensor); });
  }

  const LoopModel& model_;
  const Graph& graph_;
  const Kernel& kernel_;
  Indexer& indexer_;
  IndexAlgebra& algebra_;
  StatementMaker& maker_;
  std::vector<Index> indices_;  // Of the open loops.
  std::vector<std::pair<const Index*, const Index*>>
      serial_loops_;  // The index and extent of those written out.
};

}  // namespace

std::vector<Statement> build_loop_nest(const LoopModel& model, const Kernel& kernel, Indexer& indexer,
                                       IndexAlgebra& algebra, StatementMaker& maker) {
  return NestBuilder(model, kernel, indexer, algebra, maker).level(model.tree);
}

}  // namespace fusestep
