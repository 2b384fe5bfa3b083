#include "engine/frontend/script_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "engine/frontend/nvfuser/spellings.h"
#include "engine/frontend/python/tokenizer.h"
#include "engine/frontend/writer/op_text.h"
#include "engine/frontend/writer/python_text.h"
#include "engine/ir/naming.h"
#include "engine/ir/symbols.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

using writer::joined;

/// The names that a written script needs for itself.
constexpr auto kReserved =
    std::to_array<std::string_view>({"_", "fd", "made", "torch", "float", "getattr", "philox", "range",
                                     "DataType", "MemoryType", "ParallelType", "SchedulerType"});

std::string parallel_text(ParallelType type) {
  return fmt::format("ParallelType.{}", nvfuser::kParallelTypeNames.at(static_cast<size_t>(type)));
}

std::string memory_text(MemoryType type) {
  if (type == MemoryType::Global) return "getattr(MemoryType, 'global')";
  return fmt::format("MemoryType.{}", nvfuser::kMemoryTypeNames.at(static_cast<size_t>(type)));
}

bool is_identifier(const std::string& name) {
  const std::vector<python::Span> spans = python::highlight(name);
  return spans.size() == 1 && spans[0].kind == python::TokenKind::Name &&
         spans[0].end - spans[0].begin == name.size();
}

/// In a concrete graph, a size may go by the name of an equal one of a later input.
int last_input_needed(Op op) {
  int last = op.kind == OpKind::Input ? op.argument : -1;
  op.requirements.clear();
  change_scalars(op, [&](const Scalar& scalar) {
    for (const Scalar& each : symbols_in(scalar)) {
      if (each.as_symbol()->kind < Symbol::Kind::TensorSize) last = std::max(last, each.as_symbol()->owner);
    }
  });
  return last;
}

/// Writes the body of the `with` block.
class Writer {
 public:
  explicit Writer(const Graph& graph) : graph_(graph), names_(graph), ops_(graph) {
    for (const Tensor& tensor : graph.tensors) ops_.tensors.add(variable(tensor.name));
    for (const GraphInput& input : graph.inputs)
      ops_.inputs.push_back(input.tensor.valid() ? ops_.tensors[input.tensor] : variable(input.name));
  }

  void write_definition() {
    write_inputs_up_to(-1);
    for (const TensorId id : graph_.tensors.ids()) {
      write_inputs_up_to(last_input_needed(graph_[id].op));
      if (!graph_[id].is_input()) write_tensor(id);
    }
    for (const GraphOutput& output : graph_.outputs) {
      if (output.alias.valid()) {
        line(fmt::format("fd.add_output({}, {})", ops_.tensors[output.tensor], ops_.tensors[output.alias]));
        continue;
      }
      const Tensor& tensor = graph_[output.tensor];
      const bool implied = output.stride_order.empty() || (tensor.op.label == "stride_order" &&
                                                           output.stride_order == tensor.layout.stride_order);
      line(fmt::format("fd.add_output({}{})", ops_.tensors[output.tensor],
                       implied ? "" : fmt::format(", stride_order={}", output.stride_order)));
    }
  }

  void write_schedule(const std::vector<ScheduleCall>& calls) {
    if (!calls.empty()) text += "\n";
    // A tensor that the schedule leaves unnamed is kept in a dict, where it gains no name.
    if (std::ranges::any_of(
            calls, [](const ScheduleCall& call) { return call.returns_tensor() && call.name.empty(); }))
      line("made = {}");
    for (const ScheduleCall& call : calls) {
      if (!call.returns_tensor()) {
        line(call_text(call));
        continue;
      }
      const std::string target = call.name.empty()
                                     ? fmt::format("made[{}]", ops_.tensors.size() - graph_.tensors.size())
                                     : variable(names_.claim(call.name));
      line(fmt::format("{} = {}", target, call_text(call)));
      ops_.tensors.add(target);
    }
  }

  std::string text;

 private:
  void line(const std::string& statement) { text += fmt::format("    {}\n", statement); }

  std::string variable(const std::string& name) {
    if (!is_identifier(name)) return names_.claim("value");
    return contains(kReserved, name) ? names_.claim(name + "_") : name;
  }

  void write_tensor(TensorId id) { line(fmt::format("{} = {}", ops_.tensors[id], ops_.definition(id))); }

  /// And the scalars that follow. Inputs are numbered in the order of their definitions.
  void write_inputs_up_to(int last) {
    for (; inputs_written_ < length(graph_.inputs); ++inputs_written_) {
      const GraphInput& input = graph_.inputs[inputs_written_];
      if (!input.tensor.valid()) {
        line(fmt::format("{} = fd.define_scalar(None, dtype={})", ops_.inputs[inputs_written_],
                         writer::type_text(input.type)));
      } else if (inputs_written_ <= last) {
        write_tensor(input.tensor);
      } else {
        return;
      }
    }
  }

  [[nodiscard]] std::string call_text(const ScheduleCall& call) const {
    using Kind = ScheduleCall::Kind;
    const std::string tensor = call.tensor.valid() ? ops_.tensors[call.tensor] : "";
    const std::string axes = fmt::format("{}", fmt::join(call.axes, ", "));
    const std::string selection = fmt::format(
        "selected_tensors=[{}]", joined(call.selected, [&](TensorId each) { return ops_.tensors[each]; }));
    const std::string selected = call.selected.empty() ? "" : ", " + selection;
    const auto move = [](std::pair<int, int> each) { return fmt::format("{}: {}", each.first, each.second); };
    switch (call.kind) {
      case Kind::Split:
        return fmt::format("{}.split({}, {}{})", tensor, axes, ops_.of(call.factor),
                           call.inner ? "" : ", inner_split=False");
      case Kind::Merge: return fmt::format("{}.merge({})", tensor, axes);
      case Kind::Reorder: return fmt::format("{}.reorder({{{}}})", tensor, joined(call.moves, move));
      case Kind::Parallelize:
        return fmt::format("{}.axis({}).parallelize({})", tensor, axes, parallel_text(call.parallel));
      case Kind::Rfactor: return fmt::format("{}.rfactor([{}])", tensor, axes);
      case Kind::CacheAfter: return tensor + ".cache_after()";
      case Kind::CacheBefore: return tensor + ".cache_before()";
      case Kind::CacheFork: return tensor + ".cache_fork()";
      case Kind::SetMemoryType:
        return fmt::format("{}.set_memory_type({})", tensor, memory_text(call.memory));
      case Kind::TransformLike: return fmt::format("fd.sched.transform_like({}{})", tensor, selected);
      case Kind::ParallelizeLike:
        return fmt::format("fd.sched.parallelize_like({}, pos={}{}{})", tensor, call.position, selected,
                           call.parallel_types.empty()
                               ? ""
                               : fmt::format(", selected_parallel_types={{{}}}",
                                             joined(call.parallel_types, parallel_text)));
      case Kind::InlineMost:
        return fmt::format("fd.sched.inline_most({})", call.selected.empty() ? "" : selection);
      case Kind::InlineAt:
        return fmt::format("fd.sched.inline_at({}, pos={}{}{})", tensor, call.position,
                           call.best_effort ? ", best_effort=True" : "", selected);
      case Kind::ComputeAt:
        return fmt::format("{}.compute_at({}, {})", tensor, ops_.tensors[call.other], call.position);
      case Kind::ReplayAs: return fmt::format("{}.replay_as({})", tensor, ops_.tensors[call.other]);
      case Kind::Automatic: break;
    }
    return fmt::format("fd.sched.schedule(SchedulerType.{})", call.name);
  }

  const Graph& graph_;
  Names names_;
  writer::OpWriter ops_;
  int inputs_written_ = 0;
};

}  // namespace

std::string write_script(const Script& script, const std::vector<ScheduleCall>& calls) {
  Writer body(script.graph);
  body.write_definition();
  body.write_schedule(calls);

  std::string text = "import torch\nfrom nvfuser_direct import FusionDefinition, DataType";
  for (const std::string name : {"MemoryType", "ParallelType", "SchedulerType"}) {
    if (body.text.find(name) != std::string::npos) text += ", " + name;
  }
  text += "\n\n" + writer::OpWriter(script.graph).preamble() + "with FusionDefinition() as fd:\n" + body.text;
  for (const Execution& execution : script.executions) {
    text += fmt::format("\n{}fd.{}(inputs)\n", writer::inputs_text(execution.inputs),
                        calls.empty() ? "execute" : "manual_execute");
  }
  return text;
}

}  // namespace fusestep
