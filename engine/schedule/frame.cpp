#include "engine/schedule/frame.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <ranges>

#include "engine/ir/printer.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

using Refusal = std::optional<std::string>;

class FrameFinder {
 public:
  explicit FrameFinder(const Graph& graph)
      : graph_(graph), flow_(graph), frame_{.classes = exact_classes(graph)} {}

  std::variant<Frame, Objection> run() {
    for (const TensorId tensor : flow_.order) {
      if (graph_[tensor].op.kind == OpKind::Reduce) frame_.reductions.push_back(tensor);
    }
    std::optional<Regions> regions = find_regions(graph_, flow_);
    if (!regions)
      return Objection{
          .text = "reshapes, slices and pads would need the same tensors computed again too many times"};
    frame_.regions = std::move(*regions);
    choose_reference();
    for (const TensorId tensor : flow_.order) {
      for (const auto check : {&FrameFinder::requested_cut, &FrameFinder::needed_elsewhere,
                               &FrameFinder::other_reduction, &FrameFinder::uncovered_axis}) {
        if (Refusal refusal = (this->*check)(tensor)) return Objection{.text = *refusal};
      }
    }
    order_axes();
    find_persistent_tensors();
    return std::move(frame_);
  }

 private:
  [[nodiscard]] std::vector<AxisId> real_axes(TensorId tensor) const {
    std::vector<AxisId> axes = graph_[tensor].logical;
    std::erase_if(axes, [&](AxisId axis) {
      return graph_[axis].is_broadcast() || is_single_element(graph_, tensor, axis);
    });
    return axes;
  }

  [[nodiscard]] bool is_in_frame(TensorId tensor) const {
    return contains(frame_.regions[tensor], kFrameRegion);
  }

  /// The reference's axis of the same class; invalid if it has none.
  [[nodiscard]] AxisId in_reference(AxisId axis) const {
    for (const AxisId each : graph_[frame_.reference].logical) {
      if (frame_.classes[each] == frame_.classes[axis]) return each;
    }
    return {};
  }

  void choose_reference() {
    const auto axis_count = [&](const GraphOutput& output) { return real_axes(output.tensor).size(); };
    frame_.reference = frame_.reductions.empty() ? std::ranges::max(graph_.outputs, {}, axis_count).tensor
                                                 : frame_.reductions.front();
  }

  [[nodiscard]] Refusal requested_cut(TensorId tensor) const {
    if (graph_[tensor].op.kind != OpKind::SegmentSet || flow_.consumers[tensor].empty()) return std::nullopt;
    return fmt::format("the script asks for a cut after {} with segment_set", graph_[tensor].name);
  }

  [[nodiscard]] Refusal needed_elsewhere(TensorId tensor) const {
    const Op& op = graph_[tensor].op;
    if (op.kind == OpKind::Gather && !graph_[std::get<TensorId>(op.operands[0])].is_input()) {
      return fmt::format("{} may look up any element of {}, which must therefore be complete in memory",
                         graph_[tensor].name, graph_[std::get<TensorId>(op.operands[0])].name);
    }
    if (op.kind != OpKind::Reduce || frame_.regions[tensor] == std::vector{kFrameRegion}) return std::nullopt;
    return fmt::format(
        "the reduction {} passes through a reshape, a slice or a pad, so another thread would need its "
        "result",
        graph_[tensor].name);
  }

  [[nodiscard]] Refusal other_reduction(TensorId tensor) const {
    if (graph_[tensor].op.kind != OpKind::Reduce) return std::nullopt;
    const std::vector<AxisId> axes = real_axes(tensor);
    const auto has_same_kind = [&](AxisId axis) {
      return in_reference(axis).valid() && graph_[in_reference(axis)].kind == graph_[axis].kind;
    };
    if (axes.size() == real_axes(frame_.reference).size() && std::ranges::all_of(axes, has_same_kind))
      return std::nullopt;
    const auto described = [&](TensorId each) {
      return fmt::format("{} reduces dimensions {} of {}", graph_[each].name, graph_[each].op.dims,
                         graph_[producers(graph_[each])[0]].name);
    };
    return fmt::format("the reductions run over different axes: {}, and {}", described(frame_.reference),
                       described(tensor));
  }

  [[nodiscard]] Refusal uncovered_axis(TensorId tensor) const {
    std::vector<AxisId> covering;
    for (const AxisId axis : frame_.regions[tensor].empty() ? std::vector<AxisId>() : real_axes(tensor)) {
      const AxisId cover = frame_.classes[axis];
      if (is_in_frame(tensor) && !in_reference(axis).valid()) {
        return fmt::format("no tensor spans all axes: {} has {}, which {} lacks", graph_[tensor].name,
                           axis_text(graph_, axis), graph_[frame_.reference].name);
      }
      if (contains(covering, cover)) {
        return fmt::format(
            "two axes of {} are tied to each other, as in x + transpose(x), so one element is needed in two "
            "places",
            graph_[tensor].name);
      }
      covering.push_back(cover);
    }
    return std::nullopt;
  }

  /// A reduction is bound by its reads, so it follows the layout of an input that spans the frame.
  void order_axes() {
    TensorId leader = frame_.reference;
    const size_t count = real_axes(leader).size();
    for (const TensorId tensor : frame_.reductions.empty() ? std::vector<TensorId>() : flow_.order) {
      if (leader == frame_.reference && graph_[tensor].is_input() && is_in_frame(tensor) &&
          real_axes(tensor).size() == count)
        leader = tensor;
    }
    std::vector<AxisId> axes = graph_[leader].logical;
    if (graph_[leader].op.kind != OpKind::Reduce) {
      std::ranges::transform(allocation_order(graph_, leader), axes.begin(),
                             [&](int dim) { return graph_[leader].logical[dim]; });
    }
    for (const AxisId axis : axes) {
      if (!contains(real_axes(leader), axis)) continue;
      frame_.is_inner = graph_[in_reference(axis)].is_reduction();
      (frame_.is_inner ? frame_.reduced : frame_.kept).push_back(in_reference(axis));
    }
  }

  void find_persistent_tensors() {
    IdVector<TensorId, int> pass(graph_.tensors.size());  // How many reductions must be complete before it.
    for (const TensorId tensor : flow_.order) {
      for (const TensorId consumer : flow_.consumers[tensor]) {
        pass[consumer] =
            std::max(pass[consumer], pass[tensor] + (graph_[tensor].op.kind == OpKind::Reduce ? 1 : 0));
      }
    }
    for (const TensorId tensor : flow_.order) {
      const auto is_reduced = [&](AxisId axis) { return contains(frame_.reduced, in_reference(axis)); };
      if (std::ranges::none_of(real_axes(tensor), is_reduced)) continue;
      if (pass[tensor] > 0 && !frame_.broadcast_back.valid()) frame_.broadcast_back = tensor;
      const std::vector<TensorId>& readers = flow_.consumers[tensor];
      const auto in_other_pass = [&](TensorId reader) { return pass[reader] != pass[readers.front()]; };
      if (graph_[tensor].op.kind != OpKind::Reduce && std::ranges::any_of(readers, in_other_pass))
        frame_.persistent_bytes += size_in_bytes(graph_[tensor].type);
    }
  }

  const Graph& graph_;
  Dataflow flow_;
  Frame frame_;
};

}  // namespace

std::variant<Frame, Objection> find_frame(const Graph& graph) { return FrameFinder(graph).run(); }

Scalar extent_of(const Graph& graph, const std::vector<AxisId>& axes) {
  Scalar extent = 1;
  for (const AxisId axis : std::views::reverse(axes)) extent = graph[axis].extent * extent;
  return extent;
}

}  // namespace fusestep
