#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/frontend/nvfuser/definition.h"
#include "engine/frontend/torch/tensor.h"
#include "engine/ir/index_sources.h"
#include "engine/ir/root_map.h"
#include "engine/support/containers.h"
#include "engine/support/union_find.h"

namespace fusestep::nvfuser {
namespace {

using python::as;

constexpr std::int64_t kMadeUpSize = 16;
constexpr int kMostInputs = 10'000;

InputRecipe scalar_input(const Given& given) {
  if (!python::as_real(given.value)) throw given.mismatch("a torch tensor or a number");
  const DataType type = std::holds_alternative<bool>(given.value) ? DataType::Bool
                        : python::as_integer(given.value)         ? DataType::Int
                                                                  : DataType::Double;
  return {{.is_tensor = false, .type = type, .scalar = torch::number_of(given), .position = given.position}};
}

InputRecipe tensor_input(const torch::Tensor& tensor, std::vector<Note>& notes) {
  const torch::Storage& storage = *tensor.storage;
  if (storage.spoiled != nullptr) throw Error(*storage.spoiled);
  if (!storage.caveat.empty()) note_once(notes, {storage.caveat, storage.caveat_position});
  return {{.type = tensor.type,
           .sizes = tensor.view.sizes,
           .strides = tensor.view.strides,
           .offset = tensor.view.offset,
           .position = tensor.position},
          storage.elements,
          storage.fill};
}

/// For each axis, a size that agrees with the fixed sizes that it meets in the fusion's ops.
class LikelySizes {
 public:
  explicit LikelySizes(const Graph& graph) : classes_(graph.axes.size()) {
    for (const TensorId tensor : graph.tensors.ids()) {
      for (int slot = 0; slot < length(graph[tensor].op.operands); ++slot)
        join_with_operand(graph, tensor, slot);
    }
    const auto offer = [&](AxisId axis, const Scalar& size) {
      if (size.integer().value_or(0) > 1) fixed_.emplace(classes_.find(axis.index), *size.integer());
    };
    for (const AxisId axis : graph.axes.ids()) offer(axis, graph[axis].size());
    for (const Tensor& tensor : graph.tensors) {
      if (tensor.op.kind != OpKind::Broadcast) continue;
      for (const int dim : tensor.op.dims) offer(tensor.root[dim], tensor.op.sizes[dim]);
    }
  }

  [[nodiscard]] std::int64_t of(const Graph& graph, AxisId axis) const {
    const auto found = fixed_.find(classes_.find(axis.index));
    return graph[axis].size().integer().value_or(found == fixed_.end() ? kMadeUpSize : found->second);
  }

 private:
  void join_with_operand(const Graph& graph, TensorId tensor, int slot) {
    const Op& op = graph[tensor].op;
    const auto* producer = std::get_if<TensorId>(&op.operands[slot]);
    if (producer == nullptr) return;
    AxisPairs pairs = root_map(graph, tensor, slot);
    // These read whole rows, so their axes have no partners, but their sizes should agree all the same.
    const std::vector<AxisId> axes = dimensions(graph, *producer);
    for (int dim = 0; dim < length(axes) && (op.works_on_rows() || uses_index(op)); ++dim) {
      if (!uses_index(op) || dim != op.dims[0]) pairs.emplace_back(axes[dim], graph[tensor].root[dim]);
    }
    for (const auto& [theirs, ours] : pairs) {
      if (graph[theirs].size() != 1) classes_.join(theirs.index, ours.index);
    }
  }

  UnionFind classes_;
  std::map<int, std::int64_t> fixed_;
};

InputRecipe made_up_tensor(const Graph& graph, TensorId tensor, const LikelySizes& likely) {
  const std::vector<AxisId> axes = dimensions(graph, tensor);
  torch::Sizes stored;
  for (const AxisId axis : axes) stored.push_back(graph[axis].is_broadcast() ? 1 : likely.of(graph, axis));
  torch::View view = torch::View::dense(stored, allocation_order(graph, tensor));
  const std::int64_t elements = view.elements();
  for (int dim = 0; dim < length(axes); ++dim) {
    if (!graph[axes[dim]].expanded_extent) continue;
    view.sizes[dim] = likely.of(graph, axes[dim]);
    view.strides[dim] = 0;
  }
  const DataType type = graph[tensor].type;
  const Fill fill =
      is_floating(type) ? Fill{} : Fill{Fill::Kind::Integer, 0, type == DataType::Bool ? 2.0 : 10.0};
  return {{.type = type, .sizes = view.sizes, .strides = view.strides, .position = graph[tensor].position},
          elements,
          fill};
}

}  // namespace

Execution read_inputs(const Given& inputs, SourcePosition position, std::vector<Note>& notes) {
  Execution execution{{}, position};
  std::vector<const torch::Storage*> storages;
  size_t listed_values = 0;
  for (const Given& input : inputs.items()) {
    if (const auto* tensor = as<torch::Tensor>(input.value)) {
      add_once(storages, tensor->storage.get());
      execution.inputs.push_back(tensor_input(*tensor, notes));
      execution.inputs.back().stream = index_of(storages, tensor->storage.get());
      listed_values += tensor->storage->fill.values.size();
    } else if (as<python::Collection>(input.value) != nullptr) {
      int place = 0;
      for (const Given& entry : input.per_dimension()) {
        execution.inputs.push_back(scalar_input(entry));
        execution.inputs.back().list_entry = place++;
      }
    } else {
      execution.inputs.push_back(scalar_input(input));
    }
    if (length(execution.inputs) > kMostInputs || listed_values > (size_t{1} << 23)) {
      throw bad_input("the inputs are past the limit on their number or their listed values",
                      inputs.position);
    }
  }
  return execution;
}

Execution make_up_inputs(const Graph& graph, std::vector<Note>& notes) {
  const LikelySizes likely(graph);
  Execution execution;
  int streams = 0;
  for (const GraphInput& input : graph.inputs) {
    Value number = kMadeUpSize;
    if (is_floating(input.type)) number = 0.5;
    if (input.type == DataType::Bool) number = true;
    execution.inputs.push_back(input.tensor.valid() ? made_up_tensor(graph, input.tensor, likely)
                                                    : scalar_input({number, input.position}));
    if (input.tensor.valid()) execution.inputs.back().stream = streams++;
  }
  if (!graph.inputs.empty()) {
    notes.push_back(
        {fmt::format("the script gives no inputs, so they are made up; a size that it leaves open is {}",
                     kMadeUpSize),
         graph.inputs[0].position});
  }
  return execution;
}

}  // namespace fusestep::nvfuser
