#include "engine/pipeline/dump/import_schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "engine/codegen/codegen.h"
#include "engine/ir/naming.h"
#include "engine/ir/printer.h"
#include "engine/lower/lower.h"
#include "engine/passes/check_inputs.h"
#include "engine/passes/concretize.h"
#include "engine/pipeline/dump/import.h"
#include "engine/pipeline/dump/import_steps.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

class DumpCompiler {
 public:
  DumpCompiler(Compilation& result, const DumpFusion& fusion, const DumpScript& imported)
      : result_(result),
        fusion_(fusion),
        imported_(imported),
        script_(imported.script.graph),
        dumped_(dump_graph(fusion, imported)),
        sizes_(result.bindings) {}

  void run() {
    if (dumped_.first_made_up >= 0) {
      result_.script->notes.push_back({fmt::format(
          "some scheduled tensors have no transform entry, so their logical domains are inferred; "
          "axes numbered {} and up are not nvFuser's",
          dumped_.first_made_up)});
    }
    if (!dumped_.inferred.empty()) {
      constexpr size_t kMostNamed = 8;
      result_.script->notes.push_back(
          {fmt::format("the splits and merges of {}{} are not in the dump, but inferred from the extents",
                       fmt::join(dumped_.inferred | std::views::take(kMostNamed), ", "),
                       dumped_.inferred.size() > kMostNamed ? " and others" : "")});
    }
    record_statements();
    std::optional<Error> failure = imported_.obstacle ? imported_.obstacle : settle_sizes();
    make_segment();
    CompiledSegment& compiled = result_.segments.emplace_back(CompiledSegment{Schedule(unscheduled())});
    result_.trace.enter_segment(0);
    replay_dump({compiled.schedule, result_.trace}, fusion_, dumped_);
    if (!failure) failure = make_kernel(compiled);
    result_.guards = sizes_.guards();
    if (!failure) return;
    result_.error = failure;
    result_.trace.add({.stage = Stage::Lower,
                       .action = "no kernel",
                       .reason = failure->what(),
                       .outcome = has_failed(result_) ? Outcome::Failed : Outcome::Skipped,
                       .position = failure->position,
                       .version = compiled.schedule.version()});
  }

 private:
  void record_statements() {
    const Graph& graph = dumped_.graph;
    for (const TensorId id : graph.tensors.ids()) {
      const Tensor& tensor = graph[id];
      if (!tensor.origin.valid()) continue;
      result_.trace.add(
          {.stage = Stage::Graph,
           .action = tensor.op.label,
           .reason = fmt::format("nvFuser's {} = {} is {} {}", tensor.name, op_text(graph, id),
                                 name_of(tensor.type), loop_text(graph, id).substr(tensor.name.size())),
           .subjects = {subject(script_, tensor.origin)},
           .position = tensor.position});
    }
  }

  /// The reference runs the concrete graph. Its steps are fusestep's, so they are not kept.
  std::optional<Error> settle_sizes() try {
    Trace unshown;
    unshown.stop_on(result_.trace.stop());
    if (script_.outputs.empty()) throw bad_input("the dump has no output", fusion_.position);
    check_inputs(script_, result_.bindings.arguments, fusion_.position);
    const Concretization concrete = concretize(script_, result_.bindings, sizes_, unshown);
    change_scalars(dumped_.graph, [&](Scalar& scalar) { scalar = concrete.settle(scalar); });
    for (int place = 0; place < length(script_.outputs); ++place) {
      const TensorId stored = concrete.graph.outputs[place].tensor;
      Tensor& own = dumped_.graph.tensors[dumped_.graph.outputs[place].tensor];
      if (stored == concrete.tensors[own.origin] && !own.is_input() &&
          rank_of(concrete.graph, stored) == rank_of(dumped_.graph, dumped_.graph.outputs[place].tensor)) {
        own.layout = concrete.graph[stored].layout;
      } else if (!dumped_.gap) {
        dumped_.gap =
            Note{fmt::format("the output {} is not stored as it is computed", own.name), own.position};
      }
    }
    result_.folded = script_;
    result_.concrete = concrete.graph;
    result_.concrete_ids = concrete.tensors;
    return std::nullopt;
  } catch (Error& error) {
    error.hint = kSizesHint;
    return error;
  }

  void make_segment() {
    Graph& graph = dumped_.graph;
    // Only what leads to an output is drawn, so a tensor whose statement is cut off counts as one.
    for (const TensorId id : graph.tensors.ids()) {
      if (!graph[id].origin.valid()) graph.outputs.push_back({id});
    }
    Segment whole{.scheduler = std::string(kDumpScheduler)};
    for (const TensorId id : graph.tensors.ids()) {
      (graph[id].is_input() ? whole.inputs : whole.members).push_back(id);
      if (graph[id].is_input() || !is_output(graph, id)) continue;
      whole.outputs.push_back(id);
      if (graph[id].origin.valid() && !graph[id].op.opaque) graph.tensors[id].memory = MemoryType::Global;
    }
    result_.segmentation = Segmentation{.graph = graph, .segments = {std::move(whole)}};
    result_.trace.add(
        {.stage = Stage::Segment,
         .action = "keep whole",
         .reason = "the dump is shown as nvFuser printed it: these axes and transforms are nvFuser's",
         .position = fusion_.position,
         .grouping = boxed(GroupEvent{.kind = GroupEvent::Kind::Whole})});
  }

  /// As `extract` would give the segment, but with all of its axes, and loops that start at the root.
  [[nodiscard]] Graph unscheduled() const {
    Graph part = dumped_.graph;
    std::erase_if(part.inputs, [](const GraphInput& input) { return !input.tensor.valid(); });
    part.outputs.clear();
    for (const TensorId id : result_.segmentation->segments[0].outputs)
      part.outputs.push_back({id, part[id].layout.stride_order, part[id].position});
    for (Tensor& tensor : part.tensors) {
      tensor.loop.clear();
      for (const AxisId axis : tensor.root) tensor.loop.push_back({axis});
    }
    return part;
  }

  [[nodiscard]] std::optional<Note> reason_for_no_kernel() const {
    if (!fusion_.is_scheduled()) return Note{"it was printed before scheduling", fusion_.position};
    if (!fusion_.groups.empty()) return Note{"it has several segments", fusion_.position};
    for (const DumpTensor& tensor : fusion_.tensors | std::views::values) {
      for (const int axis : tensor.loop) {
        if (!parallel_type_of(fusion_.axes.at(axis)))
          return Note{"fusestep lacks the parallel type " + fusion_.axes.at(axis).parallel, tensor.position};
      }
    }
    return dumped_.gap;
  }

  std::optional<Error> make_kernel(CompiledSegment& compiled) {
    std::optional<Note> why = reason_for_no_kernel();
    try {
      if (!why) {
        auto kernel =
            std::make_shared<const Kernel>(lower(compiled.schedule, "nvfuser_0", sizes_, result_.trace,
                                                 result_.options.target().shared_bytes_per_block));
        compiled.cuda = generate_cuda(*kernel);
        compiled.launch = kernel->launch;
        compiled.kernel = std::move(kernel);
        return std::nullopt;
      }
    } catch (const Cancelled&) {
      throw;
    } catch (
        const std::exception& error) {  // A dump's loops have passed none of the scheduling calls' checks.
      why = Note{fmt::format("fusestep's lowering refuses it: {}", error.what()), fusion_.position};
    }
    return unsupported(fmt::format("the dump's own schedule gives no kernel: {}", why->text), why->position,
                       "--assume schedule=fusestep runs the fusion under fusestep's schedulers");
  }

  Compilation& result_;
  const DumpFusion& fusion_;
  const DumpScript& imported_;
  const Graph& script_;
  DumpGraph dumped_;
  GuardedSizes sizes_;
};

}  // namespace

Compilation compile_as_dumped(const DumpFusion& fusion, const DumpScript& imported,
                              std::vector<Argument> arguments, const CompileOptions& options,
                              const Monitor& monitor) {
  Compilation result{.script = imported.script,
                     .options = {{.target = options.overrides.target}, options.default_target},
                     .bindings = {.arguments = std::move(arguments)}};
  result.trace.stop_on(monitor.stop);
  DumpCompiler(result, fusion, imported).run();
  result.trace.stop_on({});
  monitor.report("done", 1);
  return result;
}

}  // namespace fusestep
