#include "engine/ir/index_sources.h"

#include "engine/support/containers.h"

namespace fusestep {
namespace {

bool only_moves(const Op& op) {
  if (op.kind == OpKind::Elementwise) return op.function->name == "set" || op.function->name == "cast";
  return op.kind != OpKind::Reduce && op.kind != OpKind::Scan && op.kind != OpKind::Random;
}

}  // namespace

ValueSources value_sources(const Graph& graph, TensorId tensor) {
  ValueSources sources;
  std::set<std::pair<TensorId, bool>> seen;
  std::vector<std::pair<TensorId, bool>> pending = {{tensor, true}};
  while (!pending.empty()) {
    const auto [id, is_direct] = pending.back();
    pending.pop_back();
    const Op& op = graph[id].op;
    if (!seen.emplace(id, is_direct).second || op.kind == OpKind::Argsort) continue;
    if (op.kind == OpKind::Input) sources.all.insert(op.argument);
    if (op.kind == OpKind::Input && is_direct) sources.direct.insert(op.argument);
    for (int slot = 0; slot < length(op.operands); ++slot) {
      const auto* producer = std::get_if<TensorId>(&op.operands[slot]);
      if (producer == nullptr || (uses_index(op) && slot == 1)) continue;
      pending.emplace_back(*producer, is_direct && only_moves(op) && graph[id].type != DataType::Bool);
    }
  }
  return sources;
}

}  // namespace fusestep
