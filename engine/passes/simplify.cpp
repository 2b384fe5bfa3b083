#include "engine/passes/simplify.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/ir/identity.h"
#include "engine/passes/rebuild.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

class Simplifier {
 public:
  Simplifier(const Graph& concrete, GuardedSizes& sizes, Trace& trace)
      : trace_(trace), rebuild_(concrete, sizes), graph_(rebuild_.graph) {}

  Graph run() {
    for (const TensorId old : rebuild_.old.tensors.ids()) {
      Tensor tensor = rebuild_.draft(old);
      if (tensor.is_input()) {
        add_input(old);
        continue;
      }
      if (tensor.op.kind == OpKind::Reduce) simplify_reduction(old, tensor);
      rebuild_.add(old, std::move(tensor));
    }
    return rebuild_.finish();
  }

 private:
  void record(TensorId old, std::string reason) {
    Subject about = subject(rebuild_.old, old);
    trace_.add({.stage = Stage::Concrete,
                .action = "simplify",
                .reason = std::move(reason),
                .subjects = {std::move(about)},
                .position = rebuild_.old[old].position});
  }

  void add_input(TensorId old) {
    std::vector<IterDomain> axes;
    for (const AxisId axis : rebuild_.old[old].logical) {
      axes.push_back(rebuild_.old[axis]);
      if (axes.back().is_broadcast() || !rebuild_.sizes.is(axes.back().extent, 1)) continue;
      axes.back() = {.kind = AxisKind::Broadcast};
      record(old, fmt::format("dimension {} of {} has size 1 with these inputs, so it needs no loop",
                              axes.size() - 1, rebuild_.old[old].name));
    }
    rebuild_.add_input(old, axes);
  }

  void simplify_reduction(TensorId old, Tensor& tensor) {
    Op& op = tensor.op;
    const std::vector<Scalar> shape = shape_of(graph_, std::get<TensorId>(op.operands[0]));
    if (std::ranges::any_of(op.dims, [&](int dim) { return rebuild_.sizes.is(shape[dim], 0); })) {
      record(old, fmt::format("{} reduces no elements, so it is filled with the identity of {}", tensor.name,
                              op.label));
      op = {.kind = OpKind::Full,
            .operands = {reduction_identity(*op.function, tensor.type)},
            .sizes = shape_of(rebuild_.old, old),
            .label = "full"};
      return;
    }
    Op squeeze{.kind = OpKind::Squeeze, .operands = op.operands, .label = "squeeze"};
    std::vector<int> reduced;
    for (const int dim : op.dims) {
      if (rebuild_.sizes.is(shape[dim], 1)) {
        squeeze.dims.push_back(dim);
      } else {
        reduced.push_back(dim - length(squeeze.dims));
      }
    }
    if (squeeze.dims.empty()) return;
    record(old, fmt::format("{} reduces dimensions {} of size 1, which is only a squeeze", tensor.name,
                            squeeze.dims));
    if (reduced.empty()) {
      op = std::move(squeeze);
    } else {
      op.operands = {rebuild_.add_helper(tensor, std::move(squeeze), tensor.type)};
      op.dims = std::move(reduced);
    }
  }

  Trace& trace_;
  Rebuild rebuild_;
  Graph& graph_;
};

}  // namespace

Graph remove_trivial_axes(const Graph& concrete, GuardedSizes& sizes, Trace& trace) {
  return Simplifier(concrete, sizes, trace).run();
}

bool is_empty(const Graph& graph, TensorId tensor, GuardedSizes& sizes) {
  return std::ranges::any_of(shape_of(graph, tensor), [&](const Scalar& size) {
    return sizes.equal(size, 0, "an empty tensor needs no kernel");
  });
}

}  // namespace fusestep
