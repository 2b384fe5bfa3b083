#include "engine/ir/naming.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/ir/symbols.h"
#include "engine/support/containers.h"

namespace fusestep {

Names::Names(const Graph& graph) {
  for (const Tensor& tensor : graph.tensors) taken_.insert(tensor.name);
  for (const GraphInput& input : graph.inputs) taken_.insert(input.name);
}

std::string Names::claim(const std::string& wanted) {
  std::string name = wanted;
  while (!taken_.insert(name).second) {
    int& number = last_number_.try_emplace(wanted, 1).first->second;
    name = fmt::format("{}_{}", wanted, ++number);
  }
  return name;
}

void change_scalars(Graph& graph, const std::function<void(Scalar&)>& change) {
  for (IterDomain& axis : graph.axes) {
    change(axis.extent);
    if (axis.expanded_extent) change(*axis.expanded_extent);
  }
  for (Transform& transform : graph.transforms) {
    for (Scalar* parameter : {&transform.factor, &transform.left, &transform.right}) change(*parameter);
  }
  for (Tensor& tensor : graph.tensors) change_scalars(tensor.op, change);
}

void change_scalars(Op& op, const std::function<void(Scalar&)>& change) {
  for (Scalar& size : op.sizes) change(size);
  for (Operand& operand : op.operands) {
    if (auto* scalar = std::get_if<Scalar>(&operand)) change(*scalar);
  }
  for (Requirement& requirement : op.requirements) {
    change(requirement.low);
    change(requirement.high);
  }
}

namespace {

void name_tensors_and_inputs(Graph& graph) {
  // A script's own names are claimed first, so that a made-up one never displaces them.
  Names names(graph);
  std::set<std::string> seen;
  const auto make_unique = [&](std::string& name) {
    if (!name.empty() && !seen.insert(name).second) name = names.claim(name);
  };
  for (Tensor& tensor : graph.tensors) make_unique(tensor.name);
  for (int argument = 0; argument < length(graph.inputs); ++argument) {
    GraphInput& input = graph.inputs[argument];
    if (!input.tensor.valid()) make_unique(input.name);
    std::string& name = input.tensor.valid() ? graph.tensors[input.tensor].name : input.name;
    if (name.empty()) name = names.claim(fmt::format("in{}", argument));
    input.name = name;
  }
  for (int position = 0; position < length(graph.outputs); ++position) {
    std::string& name = graph.tensors[graph.outputs[position].tensor].name;
    if (name.empty()) name = names.claim(fmt::format("out{}", position));
  }
  IdVector<TensorId, std::string> stem(graph.tensors.size(), "unused");
  const std::vector<TensorId> ids = graph.tensors.ids();
  for (const TensorId id : std::views::reverse(ids)) {
    Tensor& tensor = graph.tensors[id];
    if (tensor.name.empty()) {
      tensor.name = names.claim(stem[id] + "_" + tensor.op.label);
    } else {
      stem[id] = tensor.name;
    }
    for (const TensorId producer : producers(tensor)) stem[producer] = stem[id];
    change_scalars(tensor.op, [&](const Scalar& scalar) {
      for (const int owner : element_owners(scalar)) stem[TensorId{owner}] = stem[id];
    });
  }
}

}  // namespace

Graph with_unique_names(Graph graph) {
  name_tensors_and_inputs(graph);
  change_scalars(graph, [&](Scalar& scalar) {
    scalar = substitute(scalar, [&](const Scalar& leaf) {
      Symbol symbol = *leaf.as_symbol();
      const bool of_tensor =
          symbol.kind == Symbol::Kind::TensorSize || symbol.kind == Symbol::Kind::TensorElement;
      symbol.owner_name = of_tensor ? graph[TensorId{symbol.owner}].name : graph.inputs[symbol.owner].name;
      return Scalar::symbol(std::move(symbol), leaf.type());
    });
  });
  return graph;
}

}  // namespace fusestep
