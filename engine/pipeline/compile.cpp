#include "engine/pipeline/compile.h"

#include <fmt/format.h>

#include "engine/codegen/codegen.h"
#include "engine/ir/printer.h"
#include "engine/lower/lower.h"
#include "engine/passes/check_inputs.h"
#include "engine/passes/concretize.h"
#include "engine/passes/simplify.h"
#include "engine/schedule/manual.h"
#include "engine/schedule/scheduler.h"
#include "engine/segment/extract.h"
#include "engine/segment/segmenter.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

void record_failure(Compilation& compilation, const Error& error, Stage stage) {
  const int version = compilation.segments.empty() ? 0 : compilation.segments.back().schedule.version();
  compilation.trace.add({.stage = stage,
                         .action = "fail",
                         .reason = error.what(),
                         .outcome = Outcome::Failed,
                         .position = error.position,
                         .version = version});
  compilation.error = error;
}

/// Runs the stages in order, and leaves each one's result in the Compilation as soon as it has it.
class Compiler {
 public:
  explicit Compiler(Compilation& result)
      : result_(result), script_(*result.script), trace_(result.trace), sizes_(result.bindings) {}

  void run() {
    try {
      record_definitions();
      concretize_graph();
      cut_into_segments();
      for (int index = 0; index < length(result_.segmentation->segments); ++index) compile_segment(index);
    } catch (const Error& error) {
      record_failure(result_, error, stage_);
    } catch (const std::exception& error) {
      record_failure(result_,
                     fault(fmt::format("internal error: {}", error.what()),
                           "this is a bug in fusestep; please report it with the script"),
                     stage_);
    }
    result_.guards = sizes_.guards();
  }

 private:
  void record_definitions() {
    const Graph& graph = script_.graph;
    for (const TensorId id : graph.tensors.ids()) {
      const Tensor& tensor = graph[id];
      trace_.add(
          {.stage = Stage::Graph,
           .action = tensor.op.label,
           .reason = fmt::format("{} = {} is {} {}", tensor.name, op_text(graph, id), name_of(tensor.type),
                                 loop_text(graph, id).substr(tensor.name.size())),
           .subjects = {subject(graph, id)},
           .axes = tensor.logical,
           .position = tensor.position});
    }
  }

  void concretize_graph() {
    stage_ = Stage::Concrete;
    const SourcePosition call =
        script_.executions.empty() ? SourcePosition{} : script_.executions.front().position;
    if (script_.graph.outputs.empty())
      throw bad_input("the fusion has no output", call, "call fd.add_output");
    check_inputs(script_.graph, result_.bindings.arguments, call);
    concretization_ = concretize(script_.graph, result_.bindings, sizes_, trace_);
    result_.concrete = concretization_.graph;
  }

  void cut_into_segments() {
    if (!script_.schedule.empty()) {
      result_.segmentation = keep_whole(concretization_.graph, trace_);
      return;
    }
    Graph simplified = remove_trivial_axes(concretization_.graph, sizes_, trace_);
    stage_ = Stage::Segment;
    result_.segmentation = segment(std::move(simplified), sizes_, trace_);
  }

  void compile_segment(int index) {
    const Segment& segment = result_.segmentation->segments[index];
    Extraction part = extract(result_.segmentation->graph, segment);
    CompiledSegment& compiled =
        result_.segments.emplace_back(CompiledSegment{Schedule(std::move(part.graph))});
    trace_.enter_segment(index);
    const Scheduling scheduling{compiled.schedule, trace_};

    stage_ = Stage::Schedule;
    if (script_.schedule.empty()) {
      apply_scheduler(scheduling, *find_scheduler(segment.scheduler), sizes_);
    } else {
      schedule_by_script(scheduling, part.tensors);
    }

    stage_ = Stage::Lower;
    auto kernel = std::make_shared<const Kernel>(
        lower(compiled.schedule, fmt::format("{}_{}", segment.scheduler, index), sizes_, trace_));
    compiled.launch = kernel->launch;
    compiled.cuda = generate_cuda(*kernel);
    compiled.kernel = std::move(kernel);
  }

  void schedule_by_script(Scheduling scheduling, const std::map<TensorId, TensorId>& extracted) {
    IdVector<TensorId, TensorId> tensors;
    for (const TensorId concrete : concretization_.tensors) tensors.add(extracted.at(concrete));
    std::vector<ScheduleCall> calls = script_.schedule;
    for (ScheduleCall& call : calls) call.factor = concretization_.settle(call.factor);
    apply_calls(scheduling, calls, std::move(tensors), sizes_);
  }

  Compilation& result_;
  const Script& script_;
  Trace& trace_;
  GuardedSizes sizes_;
  Concretization concretization_;
  Stage stage_ = Stage::Graph;
};

}  // namespace

Compilation compile(Script script, std::vector<Argument> arguments) {
  Compilation compilation{.script = std::move(script), .bindings = {.arguments = std::move(arguments)}};
  Compiler(compilation).run();
  return compilation;
}

Compilation compile(std::string_view text) {
  try {
    Script script = read_script(text);
    std::vector<Argument> arguments;
    for (const InputRecipe& input : script.executions.front().inputs) arguments.push_back(input.argument);
    return compile(std::move(script), std::move(arguments));
  } catch (const Error& error) {
    Compilation compilation;
    record_failure(compilation, error, Stage::Graph);
    return compilation;
  }
}

std::string kernel_text(const CompiledSegment& segment) {
  return segment.kernel ? to_string(*segment.kernel) : "";
}

}  // namespace fusestep
