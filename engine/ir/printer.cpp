#include "engine/ir/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace fusestep {

std::string_view name_of(AxisKind kind) {
  static constexpr std::array<std::string_view, 3> kNames = {"iteration", "reduction", "broadcast"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view name_of(ParallelType type) {
  constexpr std::array kNames = {"serial",      "blockIdx.x",  "blockIdx.y", "blockIdx.z", "threadIdx.x",
                                 "threadIdx.y", "threadIdx.z", "unroll",     "unswitch",   "vectorize"};
  return kNames.at(static_cast<size_t>(type));
}

std::string_view name_of(MemoryType type) {
  constexpr std::array kNames = {"local", "shared", "global"};
  return kNames.at(static_cast<size_t>(type));
}

namespace {

// A trace names axes millions of times, so their text is appended in place.
void append_name(std::string& text, const Graph& graph, AxisId axis) {
  const std::vector<int>& numbers = graph.axis_numbers;
  int number = axis.index;
  if (axis.index < std::ssize(numbers)) {
    number = numbers[axis.index];
  } else if (!numbers.empty()) {
    number += std::ranges::max(numbers);  // A later axis takes no number that the dump uses.
  }
  const fmt::format_int digits(number);
  text += name_of(graph[axis].kind).front();
  text.append(digits.data(), digits.size());
}

void append_axis(std::string& text, const Graph& graph, AxisId axis) {
  const IterDomain& domain = graph[axis];
  append_name(text, graph, axis);
  text += '{';
  if (domain.start != 0) text.append(to_string(domain.start)).append(" : ");
  text += to_string(domain.extent);
  if (domain.expanded_extent) text.append(" ex ").append(to_string(*domain.expanded_extent));
  text += '}';
}

}  // namespace

std::string axis_name(const Graph& graph, AxisId axis) {
  std::string text;
  append_name(text, graph, axis);
  return text;
}

std::string axis_text(const Graph& graph, AxisId axis) {
  std::string text;
  append_axis(text, graph, axis);
  return text;
}

namespace {

template <typename Range, typename Text>
std::string joined(const Range& range, Text text) {
  std::string result;
  for (const auto& each : range) {
    if (!result.empty()) result += ", ";
    result += text(each);
  }
  return result;
}

std::string axis_texts(const Graph& graph, const std::vector<AxisId>& axes) {
  return joined(axes, [&](AxisId axis) { return axis_text(graph, axis); });
}

std::string loop_list(const Graph& graph, TensorId tensor) {
  std::string text;
  for (const LoopAxis loop : graph[tensor].loop) {
    if (!text.empty()) text += ", ";
    append_axis(text, graph, loop.axis);
    if (loop.parallel != ParallelType::Serial) text.append(" ").append(name_of(loop.parallel));
  }
  return text;
}

std::string text_of(const Graph& graph, const Transform& transform) {
  constexpr std::array<std::string_view, 4> kOpenings = {"split(", "outer_split(", "merge(", "resize("};
  std::string text(kOpenings.at(static_cast<size_t>(transform.kind)));
  append_name(text, graph, transform.inputs.front());
  text += ", ";
  if (transform.is_split()) {
    text += to_string(transform.factor);
  } else if (transform.kind == TransformKind::Merge) {
    append_name(text, graph, transform.inputs[1]);
  } else {
    text.append(to_string(transform.left)).append(", ").append(to_string(transform.right));
  }
  text += ')';
  return text;
}

std::string transform_lines(const Graph& graph, const std::vector<TransformId>& transforms) {
  std::string lines;
  for (const TransformId transform : transforms) {
    lines += fmt::format("      {} -> {}\n", transform_text(graph, transform),
                         axis_texts(graph, graph[transform].outputs));
  }
  return lines;
}

std::string tensor_lines(const Graph& graph, TensorId id) {
  const Tensor& tensor = graph[id];
  std::string lines = fmt::format("  {}: {} = {}", tensor.name, name_of(tensor.type), op_text(graph, id));
  if (tensor.memory != MemoryType::Local) lines += fmt::format(", {}", name_of(tensor.memory));
  if (tensor.compute_at > 0) lines += fmt::format(", compute-at {}", tensor.compute_at);
  lines += "\n";
  if (tensor.root != tensor.logical) {
    lines += fmt::format("    root    [{}]\n", axis_texts(graph, tensor.root));
    lines += transform_lines(graph, transforms_leading_to(graph, tensor.logical));
  }
  lines += fmt::format("    logical [{}]\n", axis_texts(graph, tensor.logical));
  if (loop_list(graph, id) != axis_texts(graph, tensor.logical)) {
    lines += transform_lines(graph, transforms_leading_to(graph, loop_axes(tensor), tensor.logical));
    lines += fmt::format("    loop    [{}]\n", loop_list(graph, id));
  }
  if (tensor.memory == MemoryType::Global && !tensor.logical.empty()) {
    const auto text = [](const Scalar& stride) { return to_string(stride); };
    lines += fmt::format("    strides [{}]\n", joined(strides_of(graph, id), text));
  }
  return lines;
}

}  // namespace

std::string axis_names(const Graph& graph, const std::vector<AxisId>& axes) {
  std::string text = "[";
  for (const AxisId axis : axes) {
    if (text.size() > 1) text += ", ";
    append_name(text, graph, axis);
  }
  text += ']';
  return text;
}

std::string transform_text(const Graph& graph, TransformId transform) {
  return text_of(graph, graph[transform]);
}

std::string op_text(const Graph& graph, TensorId tensor) {
  const Op& op = graph[tensor].op;
  if (op.kind == OpKind::Input)
    return op.argument < 0 ? "input from a cut" : fmt::format("input {}", op.argument);
  std::vector<std::string> arguments;
  for (const Operand& operand : op.operands) {
    const auto* producer = std::get_if<TensorId>(&operand);
    arguments.push_back(producer != nullptr ? graph[*producer].name : to_string(std::get<Scalar>(operand)));
  }
  if (!op.sizes.empty() && op.label != "broadcast" && op.kind != OpKind::Squeeze &&
      op.kind != OpKind::Vector) {
    arguments.push_back("[" + joined(op.sizes, [](const Scalar& size) { return to_string(size); }) + "]");
  }
  if (op.kind == OpKind::Argsort) {
    arguments.push_back(fmt::format("dims=[{}]{}", op.dims[0], op.dims[1] != 0 ? ", descending" : ""));
  } else if (!op.dims.empty() && op.kind != OpKind::Reshape && op.kind != OpKind::Random &&
             op.label != "expand") {
    arguments.push_back(fmt::format("dims={}", op.dims));
  }
  if (op.label == "cast") arguments.emplace_back(name_of(graph[tensor].type));
  return fmt::format("{}({})", op.label, fmt::join(arguments, ", "));
}

std::string loop_text(const Graph& graph, TensorId tensor) {
  return fmt::format("{}[{}]", graph[tensor].name, loop_list(graph, tensor));
}

std::string to_string(const Graph& graph) {
  std::string text = fmt::format(
      "fusion({}) -> ({})\n", joined(graph.inputs, [](const GraphInput& input) { return input.name; }),
      joined(graph.outputs, [&](const GraphOutput& output) {
        return graph[output.tensor].name + (output.alias.valid() ? " over " + graph[output.alias].name : "");
      }));
  // A cache is newer than its readers, so the live tensors are printed in the order in which they are
  // computed.
  std::vector<TensorId> order = Dataflow(graph).order;
  IdVector<TensorId, bool> is_live(graph.tensors.size());
  for (const TensorId tensor : order) is_live[tensor] = true;
  for (const TensorId tensor : order) text += tensor_lines(graph, tensor);
  if (static_cast<int>(order.size()) < graph.tensors.size()) text += "unused\n";
  for (const TensorId tensor : graph.tensors.ids()) {
    if (!is_live[tensor]) text += tensor_lines(graph, tensor);
  }
  return text;
}

}  // namespace fusestep
