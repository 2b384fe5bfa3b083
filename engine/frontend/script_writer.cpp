#include "engine/frontend/script_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "engine/frontend/nvfuser/spellings.h"
#include "engine/frontend/python/tokenizer.h"
#include "engine/frontend/writer/python_text.h"
#include "engine/ir/naming.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

/// The names that a written script needs for itself.
constexpr auto kReserved =
    std::to_array<std::string_view>({"_", "fd", "made", "torch", "float", "getattr", "DataType", "MemoryType",
                                     "ParallelType", "SchedulerType"});

std::string_view python_bool(bool flag) { return flag ? "True" : "False"; }
std::string type_text(DataType type) { return fmt::format("DataType.{}", name_of(type)); }

std::string parallel_text(ParallelType type) {
  return fmt::format("ParallelType.{}", nvfuser::kParallelTypeNames.at(static_cast<size_t>(type)));
}

std::string memory_text(MemoryType type) {
  if (type == MemoryType::Global) return "getattr(MemoryType, 'global')";
  return fmt::format("MemoryType.{}", nvfuser::kMemoryTypeNames.at(static_cast<size_t>(type)));
}

template <typename Range, typename Text>
std::string joined(const Range& range, const Text& text) {
  std::string result;
  for (const auto& each : range) result.append(result.empty() ? "" : ", ").append(text(each));
  return result;
}

bool is_identifier(const std::string& name) {
  const std::vector<python::Span> spans = python::highlight(name);
  return spans.size() == 1 && spans[0].kind == python::TokenKind::Name &&
         spans[0].end - spans[0].begin == name.size();
}

/// Writes the body of the `with` block.
class Writer {
 public:
  explicit Writer(const Graph& graph) : graph_(graph), names_(graph) {
    for (const Tensor& tensor : graph.tensors) tensors_.add(variable(tensor.name));
    for (const GraphInput& input : graph.inputs)
      inputs_.push_back(input.tensor.valid() ? tensors_[input.tensor] : variable(input.name));
  }

  void write_definition() {
    write_scalar_inputs(0);
    for (const TensorId id : graph_.tensors.ids()) {
      line(fmt::format("{} = {}", tensors_[id], tensor_text(id)));
      if (graph_[id].is_input()) write_scalar_inputs(graph_[id].op.argument + 1);
    }
    for (const GraphOutput& output : graph_.outputs) {
      const Tensor& tensor = graph_[output.tensor];
      const bool implied = output.stride_order.empty() ||
                           (!tensor.is_input() && output.stride_order == tensor.layout.stride_order);
      line(fmt::format("fd.add_output({}{})", tensors_[output.tensor],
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
                                     ? fmt::format("made[{}]", tensors_.size() - graph_.tensors.size())
                                     : variable(names_.claim(call.name));
      line(fmt::format("{} = {}", target, call_text(call)));
      tensors_.add(target);
    }
  }

  std::string text;

 private:
  void line(const std::string& statement) { text += fmt::format("    {}\n", statement); }

  std::string variable(const std::string& name) {
    if (!is_identifier(name)) return names_.claim("value");
    return contains(kReserved, name) ? names_.claim(name + "_") : name;
  }

  /// Those from `first` up to the next tensor, since inputs are numbered in the order of their definitions.
  void write_scalar_inputs(int first) {
    for (int index = first; index < length(inputs_) && !graph_.inputs[index].tensor.valid(); ++index) {
      line(fmt::format("{} = fd.define_scalar(None, dtype={})", inputs_[index],
                       type_text(graph_.inputs[index].type)));
    }
  }

  [[nodiscard]] std::string call_of(const Elementwise& function, const std::vector<Operand>& operands,
                                    DataType type) const {
    if (function.name == "clamp_max")
      return fmt::format("fd.ops.clamp({}, None, {})", of(operands[0]), of(operands[1]));
    const std::string all = joined(operands, [&](const Operand& each) { return of(each); });
    if (function.name == "clamp_min") return fmt::format("fd.ops.clamp({}, None)", all);
    if (function.name == "cast") return fmt::format("fd.ops.cast({}, dtype={})", all, type_text(type));
    return fmt::format("fd.ops.{}({})", function.name, all);
  }

  [[nodiscard]] std::string of(const Operand& operand) const {
    if (const auto* tensor = std::get_if<TensorId>(&operand)) return tensors_[*tensor];
    const auto& scalar = std::get<Scalar>(operand);
    if (const Symbol* symbol = scalar.as_symbol()) return symbol_text(*symbol);
    if (!scalar.is_constant())
      return call_of(*scalar.function(), {scalar.operands().begin(), scalar.operands().end()}, scalar.type());
    std::string number = writer::literal(scalar.value(), scalar.type());
    if (scalar.type() == DataType::Bool || size_in_bytes(scalar.type()) == 8) return number;
    return fmt::format("fd.define_scalar({}, dtype={})", number, type_text(scalar.type()));
  }

  [[nodiscard]] std::string symbol_text(const Symbol& symbol) const {
    switch (symbol.kind) {
      case Symbol::Kind::Argument: return inputs_.at(symbol.owner);
      case Symbol::Kind::Size: return fmt::format("{}.size({})", inputs_.at(symbol.owner), symbol.index);
      case Symbol::Kind::TensorSize:
        return fmt::format("{}.size({})", tensors_[TensorId{symbol.owner}], symbol.index);
      default: throw unsupported(fmt::format("a script cannot name this part of {}", symbol.owner_name));
    }
  }

  [[nodiscard]] std::string sizes_text(const std::vector<Scalar>& sizes) const {
    return fmt::format("[{}]", joined(sizes, [&](const Scalar& size) { return of(size); }));
  }

  [[nodiscard]] std::string input_text(TensorId id) const {
    const Tensor& tensor = graph_[id];
    const auto size = [&](AxisId axis) { return std::to_string(graph_[axis].size().integer().value_or(-1)); };
    const auto promise = [&](int dim) {
      if (graph_[tensor.logical[dim]].is_broadcast()) return std::string_view("None");
      return python_bool(tensor.layout.contiguous.empty() || tensor.layout.contiguous[dim]);
    };
    const std::vector<int>& order = tensor.layout.stride_order;
    return fmt::format("fd.define_tensor(shape=[{}], contiguity=[{}], dtype={}{})",
                       joined(tensor.logical, size), joined(allocation_order(graph_, id), promise),
                       type_text(tensor.type), order.empty() ? "" : fmt::format(", stride_order={}", order));
  }

  [[nodiscard]] std::string broadcast_text(const Op& op) const {
    const std::string operand = of(op.operands[0]);
    if (op.label == "expand")
      return fmt::format("fd.ops.expand({}, shape={})", operand, sizes_text(op.sizes));
    if (op.label != "broadcast") {
      return fmt::format("fd.ops.broadcast_in_dim({}, shape={}, broadcast_dims={})", operand,
                         sizes_text(op.sizes), op.dims);
    }
    return fmt::format("fd.ops.broadcast({}, is_broadcast_dim=[{}])", operand,
                       joined(op.sizes, [](const Scalar& size) { return python_bool(size == Scalar(1)); }));
  }

  [[nodiscard]] std::string reduction_text(const Tensor& tensor) const {
    const std::string_view fold = tensor.op.function->name;
    const std::string_view name = fold == "add" ? "sum" : fold == "mul" ? "prod" : fold.substr(0, 3);
    const bool would_widen = (fold == "add" || fold == "mul") && tensor.type < DataType::Int;
    return fmt::format("fd.ops.{}({}, dims={}{})", name, of(tensor.op.operands[0]), tensor.op.dims,
                       would_widen ? ", dtype=" + type_text(tensor.type) : "");
  }

  [[nodiscard]] std::string resize_text(const Op& op) const {
    std::vector<Scalar> firsts;
    std::vector<Scalar> seconds;
    std::vector<Scalar> last_pair_first;
    for (int each = 0; each < length(op.sizes); each += 2) {
      firsts.push_back(op.sizes[each]);
      seconds.push_back(op.sizes[each + 1]);
      last_pair_first.insert(last_pair_first.begin(), {firsts.back(), seconds.back()});
    }
    if (op.kind == OpKind::Pad)
      return fmt::format("fd.ops.pad({}, {}, {})", of(op.operands[0]), sizes_text(last_pair_first),
                         of(op.operands[1]));
    return fmt::format("fd.ops.slice({}, start_indices={}, end_indices={})", of(op.operands[0]),
                       sizes_text(firsts), sizes_text(seconds));
  }

  /// The one call that makes this tensor and no other.
  [[nodiscard]] std::string tensor_text(TensorId id) const {
    const Tensor& tensor = graph_[id];
    const Op& op = tensor.op;
    const std::string first = op.operands.empty() ? "" : of(op.operands[0]);
    switch (op.kind) {
      case OpKind::Input: return input_text(id);
      case OpKind::Elementwise:
        if (op.label != "stride_order") return call_of(*op.function, op.operands, tensor.type);
        return fmt::format("fd.ops.stride_order({}, stride_order={})", first, tensor.layout.stride_order);
      case OpKind::Reduce: return reduction_text(tensor);
      case OpKind::Broadcast: return broadcast_text(op);
      case OpKind::Squeeze:
        return fmt::format("fd.ops.squeeze({}, dims={}{})", first, op.dims,
                           op.sizes.empty() ? ", squeeze_expanded=True" : "");
      case OpKind::Permute: return fmt::format("fd.ops.permute({}, dims={})", first, op.dims);
      case OpKind::Full:
        return fmt::format("fd.ops.full({}, {}, dtype={})", sizes_text(op.sizes), first,
                           type_text(tensor.type));
      case OpKind::Iota:
        return fmt::format("fd.ops.iota({}, {}, {}, dtype={})", of(op.sizes[0]), first, of(op.operands[1]),
                           type_text(tensor.type));
      case OpKind::SegmentSet: return fmt::format("fd.ops.segment_set({})", first);
      case OpKind::Reshape:
        return fmt::format("fd.ops.reshape({}, new_shape={})", first, sizes_text(op.sizes));
      case OpKind::Slice:
      case OpKind::Pad: return resize_text(op);
      case OpKind::Cat:
        return fmt::format("fd.ops.cat([{}], dim={})",
                           joined(op.operands, [&](const Operand& each) { return of(each); }), op.dims[0]);
      case OpKind::Vector:
        return fmt::format("fd.ops.shape_of(fd.ops.zeros([{}]))",
                           joined(op.operands, [&](const Operand& each) { return of(each); }));
      default:
        throw unsupported(fmt::format("{} cannot be written to a script yet", op.label), tensor.position);
    }
  }

  [[nodiscard]] std::string call_text(const ScheduleCall& call) const {
    using Kind = ScheduleCall::Kind;
    const std::string tensor = call.tensor.valid() ? tensors_[call.tensor] : "";
    const std::string axes = fmt::format("{}", fmt::join(call.axes, ", "));
    const std::string selection = fmt::format(
        "selected_tensors=[{}]", joined(call.selected, [&](TensorId each) { return tensors_[each]; }));
    const std::string selected = call.selected.empty() ? "" : ", " + selection;
    const auto move = [](std::pair<int, int> each) { return fmt::format("{}: {}", each.first, each.second); };
    switch (call.kind) {
      case Kind::Split:
        return fmt::format("{}.split({}, {}{})", tensor, axes, of(call.factor),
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
        return fmt::format("{}.compute_at({}, {})", tensor, tensors_[call.other], call.position);
      case Kind::ReplayAs: return fmt::format("{}.replay_as({})", tensor, tensors_[call.other]);
      case Kind::Automatic: break;
    }
    return fmt::format("fd.sched.schedule(SchedulerType.{})", call.name);
  }

  const Graph& graph_;
  Names names_;
  IdVector<TensorId, std::string> tensors_;
  std::vector<std::string> inputs_;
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
  text += "\n\nwith FusionDefinition() as fd:\n" + body.text;
  for (const Execution& execution : script.executions) {
    text += fmt::format("\n{}fd.{}(inputs)\n", writer::inputs_text(execution.inputs),
                        calls.empty() ? "execute" : "manual_execute");
  }
  return text;
}

}  // namespace fusestep
