#include "engine/reference/reference.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "engine/reference/inspection.h"
#include "engine/reference/matmul.h"
#include "engine/reference/movement.h"
#include "engine/reference/pointwise.h"
#include "engine/reference/progress.h"
#include "engine/reference/rows.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace reference {
namespace {

/// The tensors that an op reads: its operands, and those whose sizes or elements its scalars mention.
class Reads {
 public:
  Reads(const Op& op, bool knows_sizes) : knows_sizes_(knows_sizes) {
    for (const Operand& operand : op.operands) std::visit([this](const auto& each) { add(each); }, operand);
    for (const Scalar& size : op.sizes) add(size);
  }

  std::set<TensorId> tensors;

 private:
  void add(TensorId tensor) { tensors.insert(tensor); }

  void add(const Scalar& scalar) {
    if (const Symbol* symbol = scalar.as_symbol()) {
      const bool of_tensor = (symbol->kind == Symbol::Kind::TensorSize && !knows_sizes_) ||
                             symbol->kind == Symbol::Kind::TensorElement;
      if (of_tensor) add(TensorId{symbol->owner});
    } else if (scalar.function() != nullptr && seen_.insert(scalar.operands().data()).second) {
      for (const Scalar& operand : scalar.operands()) add(operand);
    }
  }

  bool knows_sizes_;
  std::set<const Scalar*> seen_;  // A scalar may use one part many times.
};

class Evaluator {
 public:
  Evaluator(const Graph& graph, const std::vector<HostTensor>& inputs, const Checkpoint& start)
      : graph_(&graph), inputs_(&inputs), start_(&start) {}

  const Array& compute(TensorId id) {
    const Tensor& tensor = (*graph_)[id];
    try {
      if (start_->values.contains(id)) return arrays_[id] = from_host(*start_->values.at(id));
      return arrays_[id] = cast_to(apply_op(tensor.op, tensor.type), tensor.type);
    } catch (IndexOutside& outside) {
      outside.reader = id;
      outside.position = tensor.position;
      throw;
    } catch (Error& error) {
      if (!error.position.known()) error.position = tensor.position;
      throw;
    }
  }

  void drop(TensorId id) { arrays_.erase(id); }

  [[nodiscard]] Array array_of(const Operand& operand) const {
    if (const auto* tensor = std::get_if<TensorId>(&operand)) return arrays_.at(*tensor);
    const auto& scalar = std::get<Scalar>(operand);
    return constant(number_of(scalar, Overflow::Wraps), scalar.type());
  }

 private:
  [[nodiscard]] Array apply_op(const Op& op, DataType type) const {
    std::vector<Array> operands;
    for (const Operand& operand : op.operands) operands.push_back(array_of(operand));
    Shape sizes;
    for (const Scalar& size : op.sizes) sizes.push_back(as_integer(number_of(size, Overflow::Refused)));

    switch (op.kind) {
      case OpKind::Input: return from_host(inputs_->at(op.argument));
      case OpKind::Elementwise: return pointwise(*op.function, operands, op.operand_type, type);
      case OpKind::Reduce:
        if (op.is_matmul()) return matmul(operands[0], operands[1], op.operand_type);
        return cast_to(reduce(*op.function, operands.at(0), op.dims, computed_type(type)), type);
      case OpKind::Broadcast: return broadcast(operands.at(0), op.dims, sizes);
      case OpKind::Squeeze: return squeeze(operands.at(0), op.dims);
      case OpKind::Permute: return permute(operands.at(0), op.dims);
      case OpKind::Full: return stretch(operands.at(0), sizes);
      case OpKind::Iota:
        return iota(sizes.at(0), element(operands.at(0), 0), element(operands.at(1), 0), type);
      case OpKind::Vector: return vector_of(operands, type);
      case OpKind::SegmentSet: return operands.at(0);
      case OpKind::Reshape: return reshape(operands.at(0), sizes);
      case OpKind::Slice: return slice(operands.at(0), sizes);
      case OpKind::Pad: return pad(operands.at(0), sizes, operands.at(1));
      case OpKind::Cat: return cat(operands, op.dims.at(0), type);
      case OpKind::Gather:
        if (const Op* order = sort_behind(op)) return top_values(operands[0], *order, operands.at(1).sizes);
        return gather(operands.at(0), cast_to(operands.at(1), DataType::Int), op.dims.at(0));
      case OpKind::Scatter:
        return scatter(operands.at(0), cast_to(operands.at(1), DataType::Int), operands.at(2), op.dims.at(0));
      case OpKind::Scan: return scan(*op.function, operands.at(0), op.dims.at(0), op.operand_type);
      case OpKind::Argsort: return argsort(operands.at(0), op.dims.at(0), op.dims.at(1) != 0);
      case OpKind::Random:
        return random(sizes, as_integer(element(operands.at(0), 0)), as_integer(element(operands.at(1), 0)),
                      op.dims.at(0) != 0, type);
      default: break;
    }
    throw fault(fmt::format("the reference does not know the op {}", op.label));
  }

  /// The argsort, if a gather picks a tensor's own elements in their sorted order, or the first of them.
  [[nodiscard]] const Op* sort_behind(const Op& lookup) const {
    const Op* source = &(*graph_)[std::get<TensorId>(lookup.operands.at(1))].op;
    if (source->kind == OpKind::Slice) {
      for (size_t start = 0; start < source->sizes.size(); start += 2) {
        if (source->sizes[start] != 0) return nullptr;
      }
      source = &(*graph_)[std::get<TensorId>(source->operands[0])].op;
    }
    const bool sorts_table = source->kind == OpKind::Argsort && source->operands[0] == lookup.operands[0] &&
                             source->dims[0] == lookup.dims[0];
    return sorts_table ? source : nullptr;
  }

  static Array top_values(const Array& table, const Op& order, const Shape& sizes) {
    Array values = sort(table, order.dims[0], order.dims[1] != 0);
    values.sizes = sizes;
    return values;
  }

  static Array vector_of(std::vector<Array> entries, DataType type) {
    for (Array& entry : entries) entry = stretch(entry, {1});
    return entries.empty() ? stretch(constant(std::int64_t{0}, type), {0}) : cat(entries, 0, type);
  }

  [[nodiscard]] Number number_of(const Scalar& scalar, Overflow overflow) const {
    return evaluate(scalar, overflow, [this](const Symbol& symbol) { return value_of(symbol); });
  }

  [[nodiscard]] Number value_of(const Symbol& symbol) const {
    const auto input = [&]() -> const HostTensor& { return inputs_->at(symbol.owner); };
    const auto tensor = [&]() -> const Array& { return arrays_.at(TensorId{symbol.owner}); };
    switch (symbol.kind) {
      case Symbol::Kind::Argument: return convert(input().at(0), graph_->inputs.at(symbol.owner).type);
      case Symbol::Kind::Size: return input().sizes.at(symbol.index);
      case Symbol::Kind::Stride: return input().strides.at(symbol.index);
      case Symbol::Kind::Offset: return input().offset;
      case Symbol::Kind::Element: return element(from_host(input()), symbol.index);
      case Symbol::Kind::TensorSize:
        if (start_->sizes != nullptr) return start_->sizes->at({symbol.owner, symbol.index});
        return tensor().sizes.at(symbol.index);
      case Symbol::Kind::TensorElement: break;
    }
    return element(tensor(), symbol.index);
  }

  static Number element(const Array& array, std::int64_t position) {
    if (position >= element_count(array.sizes)) {
      throw bad_input(
          fmt::format("a tensor of {} elements has no element {}", element_count(array.sizes), position));
    }
    SlotWalk walk = array.walk();
    for (; position > 0; --position) walk.next();
    return std::visit([slot = walk.next()](const auto& cells) { return Number{cells[slot].value}; },
                      *array.cells);
  }

  const Graph* graph_;
  const std::vector<HostTensor>* inputs_;
  const Checkpoint* start_;
  std::map<TensorId, Array> arrays_;
};

/// For each tensor that `wanted` depends on, the values that nothing needs once it is computed.
std::map<TensorId, std::vector<TensorId>> plan(const Graph& graph, const Checkpoint& start,
                                               const std::vector<TensorId>& wanted) {
  std::map<TensorId, std::vector<TensorId>> last_uses;
  std::set<TensorId> read;
  const std::set<TensorId> results(wanted.begin(), wanted.end());
  for (const TensorId id : graph.tensors.ids() | std::views::reverse) {
    if (!read.contains(id) && !results.contains(id)) continue;
    std::vector<TensorId>& dropped = last_uses[id];
    if (!read.contains(id)) dropped.push_back(id);
    if (start.values.contains(id)) continue;
    const Reads reads(graph[id].op, start.sizes != nullptr);
    for (const TensorId source : reads.tensors) {
      ensure(source < id, "a script's tensors are in topological order");
      if (read.insert(source).second) dropped.push_back(source);
    }
  }
  return last_uses;
}

/// Shows `observe` each tensor that `wanted` depends on, in order.
void evaluate_each(const Graph& graph, const std::vector<HostTensor>& inputs, const Checkpoint& start,
                   const std::vector<TensorId>& wanted, const std::stop_token& stop,
                   const std::function<void(TensorId, const Array&)>& observe) {
  inspect(graph, inputs, start, wanted, stop, [&](TensorId id, const Array& array, const OperandArrays&) {
    observe(id, array);
    return true;
  });
}

}  // namespace

void inspect(const Graph& graph, const std::vector<HostTensor>& inputs, const Checkpoint& start,
             const std::vector<TensorId>& wanted, const std::stop_token& stop, const Inspector& inspector) {
  ensure(inputs.size() == graph.inputs.size(), "the reference is given each input");
  Evaluator evaluator(graph, inputs, start);
  const OperandArrays operands = [&](const Operand& operand) { return evaluator.array_of(operand); };
  for (const auto& [id, dropped] : plan(graph, start, wanted)) {
    if (stop.stop_requested()) throw fault("the run was stopped");
    if (!inspector(id, evaluator.compute(id), operands)) return;
    for (const TensorId each : dropped) evaluator.drop(each);
  }
}

}  // namespace reference

IndexOutside::IndexOutside(std::int64_t its_value, std::int64_t its_size, Shape its_place)
    : Error(bad_input(fmt::format("the index {} is outside a dimension of size {}", its_value, its_size))),
      value(its_value),
      size(its_size),
      place(std::move(its_place)) {}

std::map<TensorId, Expected> evaluate_reference(const Graph& graph, const std::vector<HostTensor>& inputs,
                                                const std::vector<TensorId>& wanted,
                                                const std::stop_token& stop) {
  return resume_reference(graph, inputs, {}, wanted, stop);
}

std::map<TensorId, Expected> resume_reference(const Graph& graph, const std::vector<HostTensor>& inputs,
                                              const Checkpoint& start, const std::vector<TensorId>& wanted,
                                              const std::stop_token& stop) {
  std::map<TensorId, Expected> results;
  reference::evaluate_each(graph, inputs, start, wanted, stop,
                           [&](TensorId id, const reference::Array& array) {
                             if (contains(wanted, id)) results[id] = reference::to_expected(array);
                           });
  return results;
}

Expected follow_reference(const Graph& graph, const std::vector<HostTensor>& inputs, const Checkpoint& start,
                          TensorId wanted, const std::stop_token& stop,
                          const std::function<void(double)>& progress) {
  const auto ops = static_cast<double>(reference::plan(graph, start, {wanted}).size());
  int done = 0;
  Expected result;
  reference::evaluate_each(graph, inputs, start, {wanted}, stop,
                           [&](TensorId id, const reference::Array& array) {
                             if (id == wanted) result = reference::to_expected(array);
                             if (progress) progress(++done / ops);
                           });
  return result;
}

void check_indices(const Graph& graph, const std::vector<HostTensor>& inputs, TensorId lookup,
                   std::int64_t size, const std::stop_token& stop) try {
  const TensorId index = std::get<TensorId>(graph[lookup].op.operands.at(1));
  reference::evaluate_each(graph, inputs, {}, {index}, stop, [&](TensorId id, const reference::Array& array) {
    if (id == index) reference::check_indices(array, size);
  });
} catch (IndexOutside& outside) {
  if (!outside.reader.valid()) outside.reader = lookup;
  outside.position = graph[outside.reader].position;
  throw;
}

}  // namespace fusestep
