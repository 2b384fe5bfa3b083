#include "engine/lower/outline.h"

#include "engine/lower/loop_model.h"

namespace fusestep {
namespace {

OutlineRow allocation(const LoopModel& model, const Bindings& bindings, TensorId tensor, int depth) {
  OutlineRow row{.kind = OutlineRow::Kind::Allocate, .depth = depth, .tensor = tensor};
  Scalar elements = 1;
  for (const int loop : model.buffer_loops(tensor)) {
    row.axes.push_back(model.graph[tensor].loop[loop].axis);
    elements = elements * model.sharing.extent(row.axes.back());
  }
  row.count = bindings.integer(elements);
  return row;
}

void add_rows(const LoopModel& model, const Bindings& bindings, const std::vector<LoopNode>& nodes, int depth,
              std::vector<OutlineRow>& rows) {
  for (const LoopNode& node : nodes) {
    for (const TensorId tensor : node.tensors) {
      if (model.graph[tensor].compute_at == depth && !is_output(model.graph, tensor))
        rows.push_back(allocation(model, bindings, tensor, depth));
    }
    if (!node.is_loop()) {
      rows.push_back({.kind = OutlineRow::Kind::Compute, .depth = depth, .tensor = node.tensors[0]});
      continue;
    }
    rows.push_back({.kind = OutlineRow::Kind::Loop,
                    .depth = depth,
                    .tensor = node.tensors.back(),
                    .axes = node.axes,
                    .parallel = node.parallel,
                    .count = bindings.integer(model.extent(node))});
    add_rows(model, bindings, node.children, depth + 1, rows);
  }
}

}  // namespace

std::vector<OutlineRow> outline(const Graph& graph, const Bindings& bindings) {
  const LoopModel model(graph);
  std::vector<OutlineRow> rows;
  add_rows(model, bindings, model.tree, 0, rows);
  return rows;
}

}  // namespace fusestep
