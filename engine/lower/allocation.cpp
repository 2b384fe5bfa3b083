#include "engine/lower/allocation.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/ir/plain_sizes.h"
#include "engine/ir/printer.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

constexpr std::int64_t kMostLocalBytes = 500 * 1024;  // Of 512 KB, some is left for calls and spills.
constexpr std::int64_t kMostStaticSharedBytes = 48 * 1024;
constexpr std::int64_t kSharedAlignment = 16;

class MemoryPlanner {
 public:
  MemoryPlanner(Kernel& kernel, std::int64_t shared_limit)
      : kernel_(kernel), graph_(kernel.graph), shared_limit_(shared_limit) {}

  void run() {
    using enum KernelParameter::Kind;
    for (int index = 0; index < length(graph_.inputs); ++index)
      add_tensor(Input, graph_.inputs[index].tensor, index);
    for (int index = 0; index < length(graph_.outputs); ++index)
      add_tensor(Output, graph_.outputs[index].tensor, index);
    for (const auto& [tensor, buffer] : kernel_.buffers) {
      if (graph_[tensor].memory == MemoryType::Shared)
        kernel_.shared.push_back({tensor, graph_[tensor].type, buffer.elements});
      if (graph_[tensor].memory != MemoryType::Global) continue;
      add(tensor, {Workspace, graph_[tensor].name, graph_[tensor].type, 0,
                   product(kernel_.launch.grid) * buffer.elements});
    }
    visit(kernel_.body);
    for (const auto& [value, type] : values_) add({}, {Value, to_string(value), type, 0, value});
    if (scratch_bytes_ > 0)
      kernel_.shared.push_back({.type = DataType::Int32, .elements = (scratch_bytes_ + 3) / 4});
    lay_out_shared();
  }

 private:
  void add(TensorId tensor, KernelParameter parameter) {
    kernel_.parameter_tensors.push_back(tensor);
    kernel_.launch.parameters.push_back(std::move(parameter));
  }

  void add_tensor(KernelParameter::Kind kind, TensorId tensor, int index) {
    add(tensor, {kind, graph_[tensor].name, graph_[tensor].type, index});
  }

  void visit(const std::vector<Statement>& body) {
    for (const Statement& statement : body) {
      for_each_index(statement, [this](const Index& index) { note_parameters(index); });
      for (const Source& source : statement.sources) {
        const auto* scalar = std::get_if<Scalar>(&source.value);
        if (scalar != nullptr && !scalar->is_constant()) values_.emplace(*scalar, scalar->type());
      }
      // Each draw has an offset of its own. As a parameter, it lets kernels that draw alike be identical.
      const Elementwise* function =
          statement.kind == Statement::Kind::Compute ? graph_[statement.target.tensor].op.function : nullptr;
      if (function != nullptr && function->name == "philox") {
        if (const auto* offset = std::get_if<Scalar>(&statement.sources[1].value))
          values_.emplace(*offset, offset->type());
      }
      scratch_bytes_ = std::max(scratch_bytes_, statement.teamwork.scratch_bytes);
      if (statement.kind == Statement::Kind::GridReduce || statement.teamwork.workspace_bytes != 0)
        add_workspace(statement);
      visit(statement.body);
    }
  }

  void note_parameters(const Index& index) {
    for (const Term& term : index.terms()) {
      for (const AtomId id : term.atoms) {
        const Atom& atom = kernel_.atoms[id];
        if (atom.kind == Atom::Kind::Parameter) values_.emplace(atom.value, kernel_.index_type);
        if (atom.kind == Atom::Kind::Loop || atom.kind == Atom::Kind::Launch) continue;
        note_parameters(atom.left);
        note_parameters(atom.right);
      }
    }
  }

  void add_workspace(const Statement& statement) {
    const TensorId tensor = statement.target.tensor;
    const bool reduces = statement.kind == Statement::Kind::GridReduce;
    const DataType type = reduces ? graph_[tensor].type : DataType::Int;
    add(tensor, {KernelParameter::Kind::Workspace, graph_[tensor].name + (reduces ? "_partials" : "_entries"),
                 type, 0, kernel_.atoms.on_host(statement.teamwork.workspace_bytes) / size_in_bytes(type)});
    if (!reduces) return;
    add(tensor, {KernelParameter::Kind::Counters, graph_[tensor].name + "_arrivals", DataType::Int32, 0,
                 kernel_.atoms.on_host(statement.blocks.teams * statement.blocks.size)});
  }

  void lay_out_shared() {
    std::int64_t bytes = 0;
    for (SharedArray& array : kernel_.shared) {
      array.byte_offset = bytes;
      // NVRTC may widen a load to the end of an aligned word, so an array ends on one.
      const std::int64_t per_word = kSharedAlignment / size_in_bytes(array.type);
      array.elements = rounded_up_to(array.elements, per_word);
      bytes += array.elements * size_in_bytes(array.type);
    }
    if (bytes > shared_limit_) {
      const TensorId largest = std::ranges::max(kernel_.shared, {}, [](const SharedArray& array) {
                                 return array.tensor.valid() ? array.elements * size_in_bytes(array.type) : 0;
                               }).tensor;
      const std::string problem = fmt::format(
          "the kernel needs {} bytes of shared memory, but a block has at most {}", bytes, shared_limit_);
      if (!largest.valid()) throw bad_input(problem);
      throw bad_input(fmt::format("{}; the largest buffer is {}", problem, loop_text(graph_, largest)),
                      graph_[largest].position,
                      "compute it at a deeper position, or bind an axis of it to a block index");
    }
    if (bytes > kMostStaticSharedBytes) kernel_.launch.dynamic_shared_bytes = bytes;
  }

  Kernel& kernel_;
  const Graph& graph_;
  std::int64_t shared_limit_;
  std::int64_t scratch_bytes_ = 0;
  std::set<std::pair<Scalar, DataType>> values_;
};

}  // namespace

std::map<TensorId, Buffer> size_buffers(const LoopModel& model, GuardedSizes& sizes) {
  const Graph& graph = model.graph;
  std::map<TensorId, Buffer> buffers;
  Scalar local_bytes = 0;
  IdVector<TensorId, bool> is_stored(graph.tensors.size());
  for (const GraphOutput& output : graph.outputs) is_stored[output.tensor] = true;
  for (const TensorId tensor : model.flow.order) {
    if (graph[tensor].is_input() || is_stored[tensor]) continue;
    Buffer& buffer = buffers[tensor];
    buffer.loops = model.buffer_loops(tensor);
    Scalar elements = 1;
    for (const int loop : buffer.loops) {
      buffer.capacities.push_back(std::max<std::int64_t>(
          sizes.bound(model.sharing.extent(graph[tensor].loop[loop].axis), "a buffer's size is fixed"), 1));
      elements = elements * buffer.capacities.back();
    }
    buffer.elements = *elements.integer();
    if (graph[tensor].memory != MemoryType::Local) continue;
    local_bytes = local_bytes + elements * size_in_bytes(graph[tensor].type);
    if (*local_bytes.integer() <= kMostLocalBytes) continue;
    throw bad_input(
        fmt::format(
            "{} keeps {} elements in each thread, which brings local memory to {} bytes; the limit is {}",
            loop_text(graph, tensor), buffer.elements, *local_bytes.integer(), kMostLocalBytes),
        graph[tensor].position,
        "compute it inside its consumers' loops (inline_most), or bind its axes to threads and blocks");
  }
  return buffers;
}

void plan_memory(Kernel& kernel, std::int64_t shared_limit) { MemoryPlanner(kernel, shared_limit).run(); }

}  // namespace fusestep
