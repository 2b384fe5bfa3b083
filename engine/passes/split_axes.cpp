#include "engine/passes/split_axes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "engine/ir/root_map.h"
#include "engine/passes/axis_factors.h"
#include "engine/passes/rebuild.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

using Shape = std::vector<Scalar>;

class AxisSplitter {
 public:
  AxisSplitter(const Graph& old, const AxisFactors& plan, GuardedSizes& sizes, Trace& trace)
      : old_(old),
        plan_(plan),
        sizes_(sizes),
        trace_(trace),
        rebuild_(old, sizes),
        graph_(rebuild_.graph),
        split_(old.tensors.size()) {}

  std::optional<Graph> run() {
    for (const TensorId tensor : old_.tensors.ids()) {
      if (old_[tensor].is_input()) {
        split_[tensor] = rebuild_.add_input(tensor);
      } else if (plan_.follows[tensor] != 0) {
        add_split(tensor);
      } else {
        add_whole(tensor);
      }
    }
    if (!std::ranges::all_of(old_.outputs, [&](const auto& each) { return stays_expanded(each.tensor); }))
      return std::nullopt;
    return rebuild_.finish();
  }

 private:
  void add_whole(TensorId old) {
    const bool is_reshape = old_[old].op.kind == OpKind::Reshape;
    if (!is_reshape) {
      for (const TensorId producer : producers(old_[old])) merge_back(producer);
    }
    Tensor tensor = rebuild_.draft(old);
    if (is_reshape) tensor.op.operands = {split_[producers(old_[old])[0]]};
    split_[old] = rebuild_.add(old, std::move(tensor));
  }

  /// Gives a tensor its own shape again, for an output or an op that does not follow.
  void merge_back(TensorId old) {
    if (rebuild_[old].valid()) return;
    Tensor tensor = old_[old];
    tensor.op = reshape(split_[old], shape_of(old_, old));
    rebuild_.add(old, std::move(tensor));
  }

  [[nodiscard]] bool stays_expanded(TensorId old) const {
    return std::ranges::equal(
        dimensions(old_, old), dimensions(graph_, rebuild_[old]), [&](AxisId was, AxisId is) {
          return old_[was].expanded_extent.has_value() == graph_[is].expanded_extent.has_value();
        });
  }

  static Op reshape(TensorId operand, Shape shape) {
    return {.kind = OpKind::Reshape, .operands = {operand}, .sizes = std::move(shape), .label = "reshape"};
  }

  [[nodiscard]] Shape pieces_of(AxisId axis) const {
    const std::vector<std::int64_t>& factors = plan_.factors[axis];
    return factors.empty() ? Shape{old_[axis].size()} : Shape(factors.begin(), factors.end());
  }

  [[nodiscard]] Shape split_shape(const std::vector<AxisId>& axes) const {
    Shape shape;
    for (const AxisId axis : axes) std::ranges::copy(pieces_of(axis), std::back_inserter(shape));
    return shape;
  }

  /// Where the pieces of `dims` lie once `axes` are split.
  [[nodiscard]] std::vector<int> split_dims(const std::vector<AxisId>& axes,
                                            const std::vector<int>& dims) const {
    std::vector<int> pieces;
    for (const int dim : dims) {
      int next = length(split_shape({axes.begin(), axes.begin() + dim}));
      for (int left = length(pieces_of(axes[dim])); left > 0; --left) pieces.push_back(next++);
    }
    return pieces;
  }

  /// An operand with each dimension in as many pieces as its reader has there.
  TensorId split_operand(TensorId reader, int slot) {
    const TensorId old = std::get<TensorId>(old_[reader].op.operands[slot]);
    const AxisPairs pairs = root_map(old_, reader, slot);
    Shape shape;
    for (const AxisId axis : dimensions(old_, old)) {
      const auto pair = std::ranges::find(pairs, axis, &AxisPairs::value_type::first);
      Shape pieces = pieces_of(pair == pairs.end() ? axis : pair->second);
      if (pieces.size() == 1) pieces = {old_[axis].size()};
      if (sizes_.shown(old_[axis].size()) == 1) std::ranges::fill(pieces, Scalar(1));
      std::ranges::copy(pieces, std::back_inserter(shape));
    }
    return in_shape(split_[old], shape);
  }

  /// A broadcast if only dimensions of size 1 are new, since that is recomputed and never stored.
  TensorId in_shape(TensorId tensor, const Shape& shape) {
    const auto numbers = [&](const Shape& each) { return sizes_.bindings().integers(each); };
    const std::vector<std::int64_t> wanted = numbers(shape);
    const std::vector<std::int64_t> given = numbers(shape_of(graph_, tensor));
    Op op{.kind = OpKind::Broadcast,
          .operands = {tensor},
          .sizes = Shape(shape.size(), -1),
          .label = "broadcast_in_dim"};
    for (int dim = 0; dim < length(wanted); ++dim) {
      if (op.dims.size() < given.size() && given[op.dims.size()] == wanted[dim]) op.dims.push_back(dim);
    }
    if (op.dims.size() == given.size()) {
      for (int dim = 0; dim < length(given); ++dim) {
        rebuild_.sizes.require_equal(shape_of(graph_, tensor)[dim], shape[op.dims[dim]], {});
      }
      if (given == wanted) return tensor;
    } else {
      TensorId source = tensor;
      while (graph_[source].op.kind == OpKind::Reshape) source = producers(graph_[source])[0];
      op = reshape(source, shape);
    }
    const auto [made, is_new] = reshaped_.try_emplace({std::get<TensorId>(op.operands[0]), shape});
    if (is_new) made->second = rebuild_.add_helper(Tensor(graph_[tensor]), op, graph_[tensor].type);
    return made->second;
  }

  [[nodiscard]] Op split_op(TensorId old) {
    const Tensor& tensor = old_[old];
    Op op = tensor.op;
    if (op.kind == OpKind::Reshape) {
      const Shape shape = split_shape(tensor.logical);
      return reshape(in_shape(split_[producers(tensor)[0]], shape), shape);
    }
    for (int slot = 0; slot < length(op.operands); ++slot) {
      if (std::holds_alternative<TensorId>(op.operands[slot])) op.operands[slot] = split_operand(old, slot);
    }
    if (op.kind == OpKind::Squeeze) {
      // What it drops has no reader here, and lies in the operand as that was split.
      const TensorId operand = producers(tensor)[0];
      std::vector<int> dropped;
      int next = 0;
      for (int dim = 0, kept = 0; const AxisId axis : dimensions(old_, operand)) {
        const bool drops = contains(op.dims, dim++);
        for (int left = length(pieces_of(drops ? axis : tensor.root[kept++])); left > 0; --left, ++next) {
          if (drops) dropped.push_back(next);
        }
      }
      op.dims = std::move(dropped);
      op.sizes.clear();
      return op;
    }
    op.dims = split_dims(tensor.root, op.dims);
    if (op.kind == OpKind::Broadcast) op.sizes = split_shape(tensor.logical);
    return op;
  }

  void add_split(TensorId old) {
    Tensor tensor = old_[old];
    tensor.op = split_op(old);
    const std::vector<AxisId> axes = dimensions(old_, old);
    if (plan_.reshapes.contains(old)) record(old);
    if (split_shape(axes).size() == axes.size()) {
      if (plan_.reshapes.contains(old)) tensor.op = copy_of(tensor.op.operands[0], tensor.type);
      split_[old] = rebuild_.add(old, std::move(tensor));
      return;
    }
    if (plan_.reshapes.contains(old)) {
      split_[old] = std::get<TensorId>(tensor.op.operands[0]);
    } else {
      split_[old] = rebuild_.add_helper(tensor, tensor.op, tensor.type, "split");
    }
    if (tensor.memory != MemoryType::Global) return;
    lay_out_as(split_[old], old);
    merge_back(old);
  }

  /// So that the output is a view of it.
  void lay_out_as(TensorId tensor, TensorId output) {
    if (old_[output].layout.stride_order.empty() || graph_[tensor].memory == MemoryType::Global) return;
    const std::vector<int> order = split_dims(dimensions(old_, output), allocation_order(old_, output));
    std::vector<int>& stride_order = graph_.tensors[tensor].layout.stride_order;
    stride_order.resize(order.size());
    for (int place = 0; place < length(order); ++place)
      stride_order[order[place]] = length(order) - 1 - place;
  }

  void record(TensorId reshape) {
    trace_.add({.stage = Stage::Concrete,
                .action = "split axes",
                .reason = fmt::format("the ops on both sides of the reshape {} are computed in sizes {}, so "
                                      "that it falls away and they can share a kernel",
                                      old_[reshape].name,
                                      sizes_.bindings().integers(split_shape(old_[reshape].logical))),
                .subjects = {subject(old_, reshape)},
                .position = old_[reshape].position});
  }

  const Graph& old_;
  const AxisFactors& plan_;
  GuardedSizes& sizes_;
  Trace& trace_;
  Rebuild rebuild_;
  Graph& graph_;
  IdVector<TensorId, TensorId> split_;  // Each old tensor's values, in its split shape if it has one.
  std::map<std::pair<TensorId, Shape>, TensorId> reshaped_;
};

}  // namespace

std::optional<Graph> split_axes_at_reshapes(const Graph& graph, GuardedSizes& sizes, Trace& trace) {
  const std::optional<AxisFactors> plan = find_axis_factors(graph, sizes);
  return plan ? AxisSplitter(graph, *plan, sizes, trace).run() : std::nullopt;
}

}  // namespace fusestep
