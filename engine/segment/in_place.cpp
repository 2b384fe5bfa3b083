#include "engine/segment/in_place.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/ir/inference.h"
#include "engine/ir/naming.h"
#include "engine/schedule/frame.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

using Flags = IdVector<TensorId, char>;

int real_rank(const Graph& graph, TensorId tensor) {
  return static_cast<int>(std::ranges::count_if(graph[tensor].logical, [&](AxisId axis) {
    return !graph[axis].is_broadcast() && !is_single_element(graph, tensor, axis);
  }));
}

void store_over(Graph& graph, TensorId tensor, TensorId input) {
  Tensor& stored = graph.tensors[tensor];
  stored.memory = MemoryType::Global;
  stored.layout = graph[input].layout;
  stored.op.argument = graph[input].op.argument;
}

TensorId add_copy(Graph& graph, TensorId source) {
  Tensor copy{.name = graph[source].name,
              .type = graph[source].type,
              .op = {.kind = OpKind::Elementwise,
                     .operands = {source},
                     .function = &elementwise("set"),
                     .operand_type = graph[source].type,
                     .label = "set"},
              .position = graph[source].position,
              .origin = graph[source].origin};
  SizeKnowledge sizes;
  return add_inferred(graph, std::move(copy), sizes);
}

/// What depends on the tensors that `is_start`, and those themselves.
template <typename Test>
Flags downstream(const Graph& graph, const Dataflow& flow, const Test& is_start) {
  Flags flags(graph.tensors.size());
  for (const TensorId tensor : flow.order) {
    if (is_start(tensor)) flags[tensor] = 1;
    for (const TensorId reader : flow.consumers[tensor]) flags[reader] |= flags[tensor];
  }
  return flags;
}

/// Judges one output.
class HazardFinder {
 public:
  HazardFinder(const Graph& graph, const GraphOutput& output)
      : graph_(graph),
        flow_(graph),
        input_(output.alias),
        stored_(output.tensor),
        uses_old_(downstream(graph, flow_, [&](TensorId each) { return each == input_; })) {}

  [[nodiscard]] std::optional<Objection> run(bool is_automatic) const {
    if (flow_.consumers[input_].empty()) return std::nullopt;
    if (uses_old_[stored_] == 0)
      return hazard(flow_.consumers[input_][0], "with nothing to make that come first");
    if (is_automatic && is_loaded_by_its_writer()) return std::nullopt;
    if (auto objection = spread_of_old_values()) return objection;
    return is_automatic ? std::nullopt : late_reader();
  }

 private:
  [[nodiscard]] Objection hazard(TensorId reader, std::string_view how) const {
    return {Objection::Kind::InPlaceHazard,
            fmt::format("{} overwrites {}, whose old values {} needs {}", graph_[stored_].name,
                        graph_[input_].name, graph_[reader].name, how),
            {{stored_}, {input_}, {reader}}};
  }

  /// The input spans the kernel's loops just as the output does, so no element is loaded twice.
  [[nodiscard]] bool is_loaded_by_its_writer() const {
    const std::variant<Frame, Objection> found = find_frame(graph_);
    const Frame* frame = std::get_if<Frame>(&found);
    const auto looks_up = [&](TensorId reader) { return graph_[reader].op.kind == OpKind::Gather; };
    const auto class_of = [&](AxisId axis) {
      return graph_[axis].is_broadcast() ? AxisId() : frame->classes[axis];
    };
    return frame != nullptr && frame->regions[input_] == std::vector{kFrameRegion} &&
           std::ranges::none_of(flow_.consumers[input_], looks_up) &&
           real_rank(graph_, input_) == real_rank(graph_, frame->reference) &&
           std::ranges::equal(graph_[input_].logical, graph_[stored_].logical, {}, class_of, class_of);
  }

  /// Other threads may load an element too, which is harmless if they throw away all that they make of it.
  [[nodiscard]] std::optional<Objection> spread_of_old_values() const {
    const Flags reduced =
        downstream(graph_, flow_, [&](TensorId each) { return graph_[each].op.kind == OpKind::Reduce; });
    for (const TensorId tensor : flow_.order) {
      if (uses_old_[tensor] == 0 || tensor == input_) continue;
      const OpKind kind = graph_[tensor].op.kind;
      const bool keeps_places =
          kind == OpKind::Elementwise || kind == OpKind::Broadcast || kind == OpKind::Squeeze;
      // What follows a reduction may be stored by another block than what does not.
      const bool has_other_writer =
          graph_[tensor].memory == MemoryType::Global && reduced[tensor] != reduced[stored_];
      if (!keeps_places || real_rank(graph_, tensor) != real_rank(graph_, input_) || has_other_writer)
        return hazard(tensor, "in other threads than the one that writes them");
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Objection> late_reader() const {
    for (const TensorId reader : flow_.consumers[input_]) {
      if (downstream(graph_, flow_, [&](TensorId each) { return each == reader; })[stored_] == 0)
        return hazard(reader, "with nothing to make that come first");
    }
    return std::nullopt;
  }

  const Graph& graph_;
  Dataflow flow_;
  TensorId input_;
  TensorId stored_;
  Flags uses_old_;
};

}  // namespace

TensorId overwritten_by(const Graph& graph, TensorId tensor) {
  const int argument = graph[tensor].op.argument;
  if (graph[tensor].is_input() || argument < 0 || argument >= length(graph.inputs)) return {};
  return graph.inputs[argument].tensor;
}

void add_write_backs(Graph& graph) {
  std::optional<Names> names;
  for (GraphOutput& output : graph.outputs) {
    if (!output.alias.valid()) continue;
    if (!names) names.emplace(graph);
    const TensorId value = std::exchange(output.tensor, add_copy(graph, output.tensor));
    store_over(graph, output.tensor, output.alias);
    graph.tensors[value].name = names->claim(graph[value].name + "_new");
    graph.tensors[value].memory = MemoryType::Local;
  }
}

void overwrite_directly(Graph& graph) {
  for (const GraphOutput& output : graph.outputs) {
    if (output.alias.valid()) store_over(graph, output.tensor, output.alias);
  }
  if (const std::optional<Objection> hazard = in_place_hazard(graph, false)) {
    throw bad_input("this cannot be one kernel: " + hazard->text, graph[hazard->culprits[0].tensor].position,
                    "leave this fusion to the automatic schedulers, which write a temporary first");
  }
}

std::optional<Objection> in_place_hazard(const Graph& kernel, bool is_automatic) {
  for (const GraphOutput& output : kernel.outputs) {
    if (!output.alias.valid()) continue;
    if (auto objection = HazardFinder(kernel, output).run(is_automatic)) return objection;
  }
  return std::nullopt;
}

}  // namespace fusestep
