#include "engine/passes/axis_factors.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "engine/ir/root_map.h"
#include "engine/support/containers.h"
#include "engine/support/union_find.h"

namespace fusestep {
namespace {

constexpr std::string_view kPurpose = "it is split so that a reshape falls away";

bool computes(const Op& op) {
  return op.kind == OpKind::Elementwise || (op.kind == OpKind::Reduce && !op.is_matmul());
}

bool only_moves_axes(const Tensor& tensor) {
  using enum OpKind;
  return contains(std::array{Broadcast, Squeeze, Permute}, tensor.op.kind);
}

/// The places at which an axis, or a run of axes, is split: each is the number of elements inside it.
using Places = std::set<std::int64_t>;

bool divide_each_other(const Places& places) {
  return std::ranges::adjacent_find(places, [](auto inner, auto outer) { return outer % inner != 0; }) ==
         places.end();
}

class FactorFinder {
 public:
  FactorFinder(const Graph& graph, GuardedSizes& sizes)
      : graph_(graph), sizes_(sizes), flow_(graph), alike_(graph.axes.size()) {}

  std::optional<AxisFactors> run() {
    choose_reshapes();
    if (result_.reshapes.empty()) return std::nullopt;
    for (const TensorId tensor : flow_.order) {
      if (result_.follows[tensor] != 0) join_with_operands(tensor);
    }
    for (bool changed = true; std::exchange(changed, false);) {
      for (const TensorId reshape : result_.reshapes) {
        const Places places = places_in(reshape);
        if (!divide_each_other(places)) return std::nullopt;
        changed |= split_at(graph_[reshape].root, places);
        changed |= split_at(graph_[reshape].logical, places);
      }
    }
    for (const AxisId axis : graph_.axes.ids()) result_.factors.add(factors_of(axis));
    return std::move(result_);
  }

 private:
  /// What a tensor is connected to, on one side, by ops that could follow. A kernel recomputes a loose op
  /// behind a reshape at no cost, but not an anchored one: a reduction, or what is needed elsewhere too.
  enum Neighbours : std::uint8_t { Nothing, Loose, Anchored };

  [[nodiscard]] bool could_follow(TensorId tensor) {
    if (graph_[tensor].op.kind == OpKind::Reshape) return divide_each_other(places_in(tensor));
    return computes(graph_[tensor].op) || only_moves_axes(graph_[tensor]);
  }

  [[nodiscard]] Neighbours as_neighbour(TensorId tensor) const {
    const Op& op = graph_[tensor].op;
    if (!computes(op)) return Nothing;
    const size_t uses =
        flow_.consumers[tensor].size() + (graph_[tensor].memory == MemoryType::Global ? 1 : 0);
    return op.kind == OpKind::Reduce || uses > 1 ? Anchored : Loose;
  }

  void choose_reshapes() {
    IdVector<TensorId, Neighbours> before(graph_.tensors.size());
    IdVector<TensorId, Neighbours> after(graph_.tensors.size());
    result_.follows = IdVector<TensorId, char>(graph_.tensors.size());
    for (const TensorId tensor : flow_.order) {
      if (!could_follow(tensor)) continue;
      result_.follows[tensor] = 1;
      before[tensor] = as_neighbour(tensor);
      for (const TensorId each : producers(graph_[tensor]))
        before[tensor] = std::max(before[tensor], before[each]);
    }
    for (const TensorId tensor : std::views::reverse(flow_.order)) {
      if (result_.follows[tensor] == 0) continue;
      after[tensor] = as_neighbour(tensor);
      for (const TensorId each : flow_.consumers[tensor])
        after[tensor] = std::max(after[tensor], after[each]);
      if (graph_[tensor].op.kind != OpKind::Reshape) continue;
      const auto [less, more] = std::minmax(before[tensor], after[tensor]);
      if (less != Nothing && more == Anchored) {
        result_.reshapes.insert(tensor);
      } else {
        result_.follows[tensor] = 0;
        // It may need a copy, which the ops before it could spare by storing in its order.
        if (before[tensor] == Anchored) after[tensor] = Loose;
      }
    }
    const auto has_transforms = [&](TensorId reshape) {
      return !transforms_leading_to(graph_, graph_[reshape].logical).empty();
    };
    if (std::ranges::none_of(result_.reshapes, has_transforms)) result_.reshapes.clear();
  }

  [[nodiscard]] int leader(AxisId axis) const { return alike_.find(axis.index); }
  [[nodiscard]] std::int64_t size_of(AxisId axis) const { return sizes_.shown(graph_[axis].size()); }

  void join_with_operands(TensorId tensor) {
    for (const TensorId producer : producers(graph_[tensor])) {
      if (result_.follows[producer] == 0) continue;
      for (const auto& [theirs, ours] : root_map(graph_, tensor, slots_of(graph_, tensor, producer)[0])) {
        if (size_of(theirs) > 1) alike_.join(theirs.index, ours.index);
      }
    }
  }

  /// Where either side of a reshape, as one flat run, is split so far.
  Places places_in(TensorId reshape) {
    Places places;
    for (const std::vector<AxisId>* axes : {&graph_[reshape].root, &graph_[reshape].logical}) {
      std::int64_t inside = 1;
      for (const AxisId axis : std::views::reverse(*axes)) {
        for (const std::int64_t place : places_[leader(axis)]) places.insert(inside * place);
        places.insert(inside *= size_of(axis));
      }
    }
    return places;
  }

  bool split_at(const std::vector<AxisId>& axes, const Places& places) {
    bool changed = false;
    std::int64_t inside = 1;
    for (const AxisId axis : std::views::reverse(axes)) {
      const std::int64_t whole = inside * size_of(axis);
      for (const std::int64_t place : places) {
        if (inside < place && place < whole) changed |= places_[leader(axis)].insert(place / inside).second;
      }
      inside = whole;
    }
    return changed;
  }

  std::vector<std::int64_t> factors_of(AxisId axis) {
    const auto found = places_.find(leader(axis));
    if (found == places_.end() || found->second.empty()) return {};
    std::vector<std::int64_t> factors;
    std::int64_t rest = sizes_.pin(graph_[axis].size(), kPurpose);
    for (const std::int64_t place : std::views::reverse(found->second))
      factors.push_back(std::exchange(rest, place) / place);
    factors.push_back(rest);
    return factors;
  }

  const Graph& graph_;
  GuardedSizes& sizes_;
  Dataflow flow_;
  UnionFind alike_;               // The axes that must be split alike.
  std::map<int, Places> places_;  // By leader.
  AxisFactors result_;
};

}  // namespace

std::optional<AxisFactors> find_axis_factors(const Graph& graph, GuardedSizes& sizes) {
  const auto is_empty = [&](const IterDomain& axis) { return sizes.shown(axis.size()) == 0; };
  if (std::ranges::any_of(graph.axes, is_empty)) return std::nullopt;
  return FactorFinder(graph, sizes).run();
}

}  // namespace fusestep
