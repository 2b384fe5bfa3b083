#include "engine/pipeline/compile.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/codegen/codegen.h"
#include "engine/ir/printer.h"
#include "engine/lower/lower.h"
#include "engine/passes/check_inputs.h"
#include "engine/passes/concretize.h"
#include "engine/passes/dynamic_to_static.h"
#include "engine/passes/simplify.h"
#include "engine/pipeline/compile_segments.h"
#include "engine/pipeline/shape_runner.h"
#include "engine/schedule/manual.h"
#include "engine/segment/extract.h"
#include "engine/segment/rewrites.h"
#include "engine/segment/segmenter.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

/// Roughly how much of the work on a large fusion is done when each stage starts. Reading comes before.
constexpr double kDoneBeforeConcrete = 0.07;
constexpr double kDoneBeforeSegments = 0.12;
constexpr double kDoneBeforeKernels = 0.25;

/// More than most fusions need. Most steps are those of replays.
constexpr size_t kStepsPerOp = 64;
constexpr int kMostOpsReservedFor = 16384;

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

void record_definitions(const Graph& graph, Trace& trace) {
  for (const TensorId id : graph.tensors.ids()) {
    const Tensor& tensor = graph[id];
    trace.add({.stage = Stage::Graph,
               .action = tensor.op.label,
               .reason = fmt::format("{} = {} is {} {}", tensor.name, op_text(graph, id),
                                     name_of(tensor.type), loop_text(graph, id).substr(tensor.name.size())),
               .subjects = {subject(graph, id)},
               .axes = tensor.logical,
               .position = tensor.position});
  }
}

std::string what_ran(const ComputedShape& shape) {
  if (shape.device == "reference") return "the reference evaluated it";
  const std::vector<Segment>& segments = shape.part->segmentation->segments;
  if (segments.empty()) return "it was read";
  return fmt::format("{} ran on the {}",
                     segments.size() == 1 ? fmt::format("its {} kernel", segments[0].scheduler)
                                          : fmt::format("its {} kernels", segments.size()),
                     shape.device == "gpu" ? "GPU" : "virtual GPU");
}

/// Runs the stages in order, and leaves each one's result in the Compilation as soon as it has it.
class Compiler {
 public:
  Compiler(Compilation& result, const ShapeSource& shapes, const Monitor& monitor)
      : result_(result),
        shapes_(shapes),
        monitor_(monitor),
        script_(*result.script),
        trace_(result.trace),
        overrides_(result.options.overrides),
        target_(result.options.target()),
        sizes_(result.bindings) {}

  void run() {
    trace_.stop_on(monitor_.stop);
    trace_.reserve(kStepsPerOp * std::min(script_.graph.tensors.size(), kMostOpsReservedFor));
    run_stages();
    trace_.stop_on({});
    result_.guards = sizes_.guards();
  }

 private:
  void run_stages() {
    try {
      monitor_.report("concretizing", kDoneBeforeConcrete);
      record_definitions(script_.graph, trace_);
      concretize_graph();
      monitor_.report("segmenting", kDoneBeforeSegments);
      cut_into_segments();
      compile_segments(result_, requests_, sizes_, stage_, kernels_monitor());
      monitor_.report("done", 1);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      throw_if_stopped(monitor_.stop);  // A shape's run that is stopped ends in a fault.
      record_failure(result_, error, stage_);
    } catch (const std::exception& error) {
      record_failure(result_,
                     fault(fmt::format("internal error: {}", error.what()),
                           "this is a bug in fusestep; please report it with the script"),
                     stage_);
    }
  }

  [[nodiscard]] Monitor kernels_monitor() const {
    return {monitor_.stop, [this](std::string_view activity, double done) {
              monitor_.report(activity, kDoneBeforeKernels + (1 - kDoneBeforeKernels) * done);
            }};
  }

  void concretize_graph() {
    stage_ = Stage::Concrete;
    const SourcePosition call =
        script_.executions.empty() ? SourcePosition{} : script_.executions.front().position;
    if (script_.graph.outputs.empty())
      throw bad_input("the fusion has no output", call, "call fd.add_output");
    check_inputs(script_.graph, result_.bindings.arguments, call);
    const Graph& folded = result_.folded.emplace(dynamic_to_static(script_.graph, trace_));
    for (const TensorId tensor : computed_shapes(folded)) compute_shape(folded, tensor);
    concretization_ = concretize(folded, result_.bindings, sizes_, trace_);
    result_.concrete = concretization_.graph;
    result_.concrete_ids = concretization_.tensors;
  }

  void compute_shape(const Graph& folded, TensorId tensor) {
    const ComputedShape& shape = result_.shapes.emplace_back(shapes_(folded, tensor));
    bind_shape(shape, result_.bindings);
    trace_.add({.stage = Stage::Concrete,
                .action = "compute shape",
                .reason = cut_reason(shape),
                .subjects = {subject(folded, tensor)},
                .position = folded[tensor].position});
  }

  void cut_into_segments() {
    if (!script_.schedule.empty()) {
      stage_ = Stage::Segment;
      result_.segmentation = keep_whole(concretization_.graph, trace_);
      read_parameters();
      if (overrides_ != Overrides{.target = overrides_.target, .parameters = overrides_.parameters} ||
          !requests_[0].parameters.empty()) {
        throw bad_input(
            "the script schedules the fusion itself, so no cut, scheduler or parameter can be chosen",
            script_.schedule.front().source, "remove the schedule, or keep only --target");
      }
      requests_[0].manual_schedule = [this](Scheduling to) { schedule_by_script(to); };
      return;
    }
    Graph simplified = remove_trivial_axes(concretization_.graph, sizes_, trace_);
    simplified = rewrite_for_fewer_kernels(std::move(simplified), target_, overrides_, sizes_, trace_);
    stage_ = Stage::Segment;
    result_.segmentation =
        segment(std::move(simplified), target_, overrides_, result_.bindings, sizes_, trace_);
    read_parameters();
  }

  /// The width of indices is lowering's choice, and every other parameter a scheduler's.
  void read_parameters() {
    requests_.resize(result_.segmentation->segments.size());
    for (const auto& [name, values] : overrides_.parameters) {
      SegmentOverrides& request = requests_[find_segment(*result_.segmentation, name)];
      for (const auto& [parameter, value] : values) {
        if (parameter == kIndexBits && value != 32 && value != 64)
          throw bad_input(fmt::format("{} cannot be {}: it can be 32 or 64", kIndexBits, value));
        (parameter == kIndexBits ? request.index_bits : request.parameters[parameter]) = value;
      }
    }
  }

  void schedule_by_script(Scheduling scheduling) {
    const Segment& segment = result_.segmentation->segments.front();
    IdVector<TensorId, TensorId> tensors;
    for (const TensorId concrete : concretization_.tensors) tensors.add(id_in_part(segment, concrete));
    std::vector<ScheduleCall> calls = script_.schedule;
    for (ScheduleCall& call : calls) call.factor = concretization_.settle(call.factor);
    apply_calls(scheduling, calls, std::move(tensors), sizes_, target_);
  }

  Compilation& result_;
  const ShapeSource& shapes_;
  const Monitor& monitor_;
  const Script& script_;
  Trace& trace_;
  const Overrides& overrides_;
  const Target& target_;
  GuardedSizes sizes_;
  std::vector<SegmentOverrides> requests_;
  Concretization concretization_;
  Stage stage_ = Stage::Graph;
};

Compilation compile_again(Script script, const Compilation& earlier, CompileOptions options,
                          const Monitor& monitor) {
  std::vector<Argument> arguments = earlier.bindings.arguments;
  if (earlier.concrete) arguments.resize(script.graph.inputs.size());  // The rest are of views.
  const auto known_shape = [&](const Graph&, TensorId tensor) {
    const auto shape = std::ranges::find(earlier.shapes, tensor, &ComputedShape::tensor);
    if (shape != earlier.shapes.end()) return *shape;
    throw earlier.error.value_or(fault("the fusion to recompile has other shapes"));
  };
  return compile(std::move(script), std::move(arguments), known_shape, std::move(options), monitor);
}

}  // namespace

void bind_shape(const ComputedShape& shape, Bindings& bindings) {
  for (int index = 0; index < length(shape.values); ++index)
    bindings.tensor_elements[{shape.tensor.index, index}] = shape.values[index];
}

std::string cut_reason(const ComputedShape& shape) {
  return fmt::format(
      "the host needs the values of {} to size the rest of the fusion, so {} first and gave {}", shape.name,
      what_ran(shape), shape.values);
}

Compilation compile(Script script, std::vector<Argument> arguments, const ShapeSource& shapes,
                    CompileOptions options, const Monitor& monitor) {
  Compilation compilation{.script = std::move(script),
                          .options = std::move(options),
                          .bindings = {.arguments = std::move(arguments)}};
  Compiler(compilation, shapes, monitor).run();
  return compilation;
}

Compilation compile(Script script, std::vector<Argument> arguments) {
  std::map<TensorId, Variants> compiled;
  ShapeRunner shapes({script.executions.empty() ? Execution{} : script.executions.front(), arguments},
                     compiled);
  return compile(std::move(script), std::move(arguments), std::ref(shapes));
}

Compilation recompile(Script script, const Compilation& earlier, const Monitor& monitor) {
  CompileOptions options = earlier.options;
  if (!script.schedule.empty()) options.overrides = {.target = options.overrides.target};
  return compile_again(std::move(script), earlier, std::move(options), monitor);
}

Compilation recompile(const Compilation& earlier, Overrides overrides, const Monitor& monitor) {
  return compile_again(earlier.script.value(), earlier,
                       {std::move(overrides), earlier.options.default_target}, monitor);
}

Compilation compile(std::string_view text) { return open_text(std::string(text), "").compilation; }

Compilation failed_reading(std::optional<Script> script, const Error& error) {
  Compilation failed{.script = std::move(script), .error = error};
  if (const auto* cut_short = dynamic_cast<const UnfinishedScript*>(&error))
    failed.unfinished = cut_short->graph;
  const Graph* defined = failed.script ? &failed.script->graph : failed.unfinished.get();
  if (defined != nullptr) record_definitions(*defined, failed.trace);
  failed.trace.add({.stage = failed.script ? Stage::Concrete : Stage::Graph,
                    .action = failed.script ? "read inputs" : "read script",
                    .reason = error.what(),
                    .outcome = Outcome::Failed,
                    .position = error.position});
  return failed;
}

std::string kernel_text(const CompiledSegment& segment) {
  return segment.kernel ? to_string(*segment.kernel) : "";
}

}  // namespace fusestep
