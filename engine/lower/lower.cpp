#include "engine/lower/lower.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/ir/printer.h"
#include "engine/lower/allocation.h"
#include "engine/lower/loop_nest.h"
#include "engine/lower/padding.h"
#include "engine/lower/predicates.h"
#include "engine/lower/rows.h"
#include "engine/lower/teamwork.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"

namespace fusestep {
namespace {

/// Records lowering's decisions against the schedule as it was handed in, which is the one that views show.
class Recorder {
 public:
  Recorder(Trace& trace, const Schedule& schedule)
      : trace_(trace), version_(schedule.version()), known_tensors_(schedule.graph().tensors.size()) {}

  void add(const Graph& graph, std::string action, std::string reason, TensorId tensor = {}) const {
    Step step{
        .stage = Stage::Lower, .action = std::move(action), .reason = std::move(reason), .version = version_};
    if (tensor.valid()) {
      step.position = graph[tensor].position;
      if (tensor.index < known_tensors_) step.subjects = {subject(graph, tensor)};
    }
    trace_.add(std::move(step));
  }

 private:
  Trace& trace_;
  int version_;
  int known_tensors_;
};

std::int64_t widest_vector(const LoopModel& model) {
  std::int64_t widest = 1;
  for (const TensorId tensor : model.flow.order) {
    for (const LoopAxis loop : model.graph[tensor].loop) {
      if (loop.parallel == ParallelType::Vectorize)
        widest = std::max(widest, model.sharing.extent(loop.axis).integer().value_or(1));
    }
  }
  return widest;
}

void record_promotions(const LoopModel& model, GuardedSizes& sizes, const Recorder& recorder) {
  const Graph& graph = model.graph;
  for (const TensorId tensor : model.flow.order) {
    for (const TransformId id :
         graph[tensor].is_input() ? std::vector<TransformId>() : history(graph, tensor)) {
      for (const AxisId axis : graph[id].inputs) {
        if (!graph[axis].is_broadcast() || graph[graph[id].outputs[0]].is_broadcast() ||
            model.sharing.extent(axis) == 1)
          continue;
        recorder.add(
            graph, "promote",
            fmt::format("{}'s broadcast {} is merged into a loop that a consumer shares, so it counts to {} "
                        "as that does",
                        graph[tensor].name, axis_name(graph, axis), sizes.shown(model.sharing.extent(axis))),
            tensor);
      }
    }
  }
}

void record_buffers(const Kernel& kernel, const Recorder& recorder) {
  const Graph& graph = kernel.graph;
  for (const auto& [tensor, buffer] : kernel.buffers) {
    std::vector<AxisId> axes;
    for (const int loop : buffer.loops) axes.push_back(graph[tensor].loop[loop].axis);
    const std::string size = axes.empty() ? "one element"
                                          : fmt::format("{} elements, one for each step of {},",
                                                        buffer.elements, axis_names(graph, axes));
    recorder.add(graph, "allocate",
                 fmt::format("{} keeps {} in {} memory at position {}", graph[tensor].name, size,
                             name_of(graph[tensor].memory), graph[tensor].compute_at),
                 tensor);
  }
}

std::string block_reduction_text(const Statement& reduce, const std::string& name) {
  const std::int64_t threads = *reduce.threads.size.constant();
  const std::int64_t values = *reduce.extent.constant();
  const int lanes = reduce.teamwork.lanes;
  return fmt::format("{} threads combine their parts of {}{} {}", threads, name,
                     values == 1 ? "" : fmt::format(", {} values each,", values),
                     lanes == threads ? "by warp shuffles"
                     : lanes == 1     ? "through shared memory"
                                      : "by warp shuffles, and then through shared memory");
}

std::string row_text(const Graph& graph, const Statement& row) {
  const Tensor& tensor = graph[row.target.tensor];
  const Teamwork& plan = row.teamwork;
  std::string how = fmt::format("by a scan of {} at a time in each thread", counted(plan.chunk, "element"));
  if (tensor.op.kind == OpKind::Argsort) {
    how = plan.workspace_bytes == 0
              ? "by a bitonic sort in shared memory"
              : "by a bitonic sort in a global workspace, since it is too long for shared memory";
  } else if (tensor.op.kind == OpKind::Scatter) {
    how = plan.chunk == 0 ? "with each thread copying its own elements and then looking for their indices"
                          : fmt::format("by electing the last writers of {} elements at a time", plan.chunk);
  }
  return fmt::format("each row of {} is made by {}, {}", tensor.name,
                     counted(*row.threads.size.constant(), "thread"), how);
}

void record_statements(const Graph& graph, const std::vector<Statement>& body, const Recorder& recorder) {
  using enum Statement::Kind;
  for (const Statement& statement : body) {
    record_statements(graph, statement.body, recorder);
    const TensorId tensor = statement.target.tensor;
    if (!tensor.valid()) continue;
    const std::string& name = graph[tensor].name;
    const auto record = [&](std::string action, std::string reason) {
      recorder.add(graph, std::move(action), std::move(reason), tensor);
    };
    if (!statement.needed.empty()) {
      record("predicate",
             fmt::format("{} runs under {}, since the loops pass elements that do not exist or that "
                         "another thread writes",
                         name, counted(length(statement.needed), "test")));
    }
    if (statement.kind == VectorCopy) {
      record("vector access",
             fmt::format("{} moves {} elements at once: they are adjacent, aligned and under one predicate",
                         name, *statement.extent.constant()));
    }
    if (statement.kind == Barrier)
      record("barrier", fmt::format("threads may load elements of {} that other threads write", name));
    if (statement.kind == Row) record("row op", row_text(graph, statement));
    if ((statement.kind == BlockReduce || statement.kind == GridReduce) && statement.threads.size != 1)
      record("block reduction", block_reduction_text(statement, name));
    if (statement.kind == GridReduce) {
      record("grid reduction",
             fmt::format("blocks pass their parts of {} through a workspace, in groups of up "
                         "to {}, until the last block has combined them all",
                         name, statement.teamwork.fan_in));
    }
  }
}

void record_padding(const Graph& graph, const Padding& padding, const Recorder& recorder) {
  recorder.add(
      graph, "pad",
      fmt::format("{} leaves a gap of {} after every {} elements, so that a warp needs {} passes through "
                  "the banks of shared memory and not {}",
                  graph[padding.tensor].name, padding.gap, padding.row, padding.passes_after,
                  padding.passes_before),
      padding.tensor);
}

}  // namespace

Kernel lower(const Schedule& schedule, std::string name, GuardedSizes& sizes, Trace& trace,
             std::int64_t shared_limit, bool wide_indices) {
  const Trace::Scope scope =
      trace.open({.stage = Stage::Lower,
                  .action = "lower",
                  .reason = "the schedule becomes loops, buffers, indices and predicates",
                  .version = schedule.version()});
  const Recorder recorder(trace, schedule);
  validate_rows(schedule.graph());
  Trace copies;
  Schedule working(schedule.graph());
  add_working_copies({working, copies});
  Kernel kernel{.graph = std::move(working).release_graph()};
  const Graph& graph = kernel.graph;
  for (const Step& step : copies.steps())
    recorder.add(graph, "working copy", step.reason, step.subjects.back().tensor);

  const LoopModel model(graph);
  record_promotions(model, sizes, recorder);
  const LastBlockOnly last_block_only = validate(model);
  validate_empty_loops(model, sizes);

  const LaunchShape shape = launch_shape(model, sizes);
  kernel.launch = {.kernel_name = std::move(name), .grid = shape.grid, .block = shape.block};
  kernel.index_type = wide_indices ? DataType::Int : index_type(model, sizes);
  recorder.add(
      graph, "launch",
      fmt::format("the bound axes need {} x {} x {} blocks of {} threads; {}", sizes.shown(shape.grid[0]),
                  sizes.shown(shape.grid[1]), sizes.shown(shape.grid[2]), fmt::join(shape.block, " x "),
                  wide_indices                           ? "indices have 64 bits, as requested"
                  : kernel.index_type == DataType::Int32 ? "every index fits in 32 bits"
                                                         : "some index needs 64 bits"));

  kernel.buffers = size_buffers(model, sizes);
  record_buffers(kernel, recorder);

  IndexAlgebra algebra(sizes, widest_vector(model));
  Indexer indexer(model, shape, kernel.buffers, algebra);
  StatementMaker maker(model, kernel, last_block_only, indexer, algebra, sizes, shared_limit);
  kernel.body = build_loop_nest(model, kernel, indexer, algebra, maker);
  for (const Padding& padding : pad_shared_buffers(kernel, algebra, shared_limit - 2 * kMostScratchBytes))
    record_padding(graph, padding, recorder);
  kernel.atoms = std::move(algebra).release_atoms();
  record_statements(graph, kernel.body, recorder);

  place_predicates(kernel);
  plan_memory(kernel, shared_limit);
  return kernel;
}

}  // namespace fusestep
