#include "engine/lower/allocation.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/ir/printer.h"
#include "engine/lower/launch_shape.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

constexpr std::int64_t kMostLocalBytes = 500 * 1024;  // Of 512 KB, some is left for calls and spills.
constexpr std::int64_t kMostStaticSharedBytes = 48 * 1024;
constexpr std::int64_t kMostSharedBytes = 227 * 1024;
constexpr std::int64_t kSharedAlignment = 16;

class MemoryPlanner {
 public:
  explicit MemoryPlanner(Kernel& kernel) : kernel_(kernel), graph_(kernel.graph) {}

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
      if (statement.kind == Statement::Kind::BlockReduce) reserve_scratch(statement);
      if (statement.kind == Statement::Kind::GridReduce) add_grid_workspace(statement);
      visit(statement.body);
    }
  }

  void note_parameters(const Index& index) {
    for (const Term& term : index.terms) {
      for (const AtomId id : term.atoms) {
        const Atom& atom = kernel_.atoms[id];
        if (atom.kind == Atom::Kind::Parameter) values_.emplace(atom.value, kernel_.index_type);
        if (atom.kind == Atom::Kind::Loop || atom.kind == Atom::Kind::Launch) continue;
        note_parameters(atom.left);
        note_parameters(atom.right);
      }
    }
  }

  void reserve_scratch(const Statement& reduce) {
    const std::int64_t threads = *(reduce.threads.size * reduce.threads.teams).constant();
    if (reduce.by_shuffles && *reduce.threads.size.constant() <= kWarpSize) return;
    const DataType type = graph_[reduce.target.tensor].type;
    auto scratch = std::ranges::find_if(
        kernel_.shared, [&](const SharedArray& each) { return !each.tensor.valid() && each.type == type; });
    if (scratch == kernel_.shared.end()) scratch = kernel_.shared.insert(scratch, {.type = type});
    scratch->elements = std::max(scratch->elements, reduce.by_shuffles ? threads / kWarpSize : threads);
  }

  void add_grid_workspace(const Statement& reduce) {
    const TensorId tensor = reduce.target.tensor;
    add(tensor, {KernelParameter::Kind::Workspace, graph_[tensor].name + "_partials", graph_[tensor].type, 0,
                 kernel_.atoms.on_host(reduce.blocks.teams * reduce.threads.teams * reduce.blocks.size)});
    add(tensor, {KernelParameter::Kind::Counters, graph_[tensor].name + "_arrivals", DataType::Int32, 0,
                 kernel_.atoms.on_host(reduce.blocks.teams)});
  }

  void lay_out_shared() {
    std::int64_t bytes = 0;
    for (SharedArray& array : kernel_.shared) {
      array.byte_offset = bytes;
      // NVRTC may widen a load to the end of an aligned word, so an array ends on one.
      const std::int64_t per_word = kSharedAlignment / size_in_bytes(array.type);
      array.elements = (array.elements + per_word - 1) / per_word * per_word;
      bytes += array.elements * size_in_bytes(array.type);
    }
    if (bytes > kMostSharedBytes) {
      const TensorId largest = std::ranges::max(kernel_.shared, {}, &SharedArray::elements).tensor;
      throw bad_input(
          fmt::format(
              "the kernel needs {} bytes of shared memory, most of it for {}, but a block has at most {}",
              bytes, loop_text(graph_, largest), kMostSharedBytes),
          graph_[largest].position,
          "compute it at a deeper position, or bind an axis of it to a block index");
    }
    if (bytes > kMostStaticSharedBytes) kernel_.launch.dynamic_shared_bytes = bytes;
  }

  Kernel& kernel_;
  const Graph& graph_;
  std::set<std::pair<Scalar, DataType>> values_;
};

}  // namespace

std::map<TensorId, Buffer> size_buffers(const LoopModel& model, GuardedSizes& sizes) {
  const Graph& graph = model.graph;
  std::map<TensorId, Buffer> buffers;
  Scalar local_bytes = 0;
  for (const TensorId tensor : model.flow.order) {
    if (graph[tensor].is_input() || is_output(graph, tensor)) continue;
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

void plan_memory(Kernel& kernel) { MemoryPlanner(kernel).run(); }

}  // namespace fusestep
