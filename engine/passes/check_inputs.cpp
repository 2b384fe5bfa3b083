#include "engine/passes/check_inputs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "engine/support/containers.h"
#include "engine/support/wording.h"

namespace fusestep {
namespace {

class InputCheck {
 public:
  InputCheck(const Graph& graph, int index, const Argument& given)
      : graph_(graph), input_(graph.inputs[index]), index_(index), given_(given) {}

  void run() const {
    if (input_.tensor.valid() != given_.is_tensor) {
      refuse(given_.is_tensor ? "is declared as a scalar, but a tensor is given"
                              : "is declared as a tensor, but a scalar is given");
    }
    if (given_.is_tensor ? given_.type != input_.type : kind_of(given_.type) > kind_of(input_.type)) {
      refuse(fmt::format("is declared with dtype {}, but {} is given", name_of(input_.type),
                         name_of(given_.type)));
    }
    if (!given_.is_tensor) return;
    check_sizes();
    if (!contains(given_.sizes, 0)) check_strides();
  }

 private:
  [[noreturn]] void refuse(const std::string& fault, std::string hint = {}) const {
    if (hint.empty())
      hint = fmt::format("change the input, or its definition on line {}", input_.position.line);
    throw bad_input(fmt::format("input {} ({}) {}", index_, input_.name, fault),
                    given_.position.known() ? given_.position : input_.position, hint);
  }

  void check_sizes() const {
    const std::vector<Scalar> shape = shape_of(graph_, input_.tensor);
    if (shape.size() != given_.sizes.size()) {
      refuse(fmt::format("is declared with rank {}, but a tensor of rank {} is given, with sizes {}",
                         shape.size(), given_.sizes.size(), given_.sizes));
    }
    for (int dim = 0; dim < length(shape); ++dim) {
      if (shape[dim].integer().value_or(given_.sizes[dim]) == given_.sizes[dim]) continue;
      refuse(fmt::format("is declared with size {} in dimension {}, but has size {}", to_string(shape[dim]),
                         dim, given_.sizes[dim]));
    }
  }

  void check_strides() const {
    const Tensor& tensor = graph_[input_.tensor];
    const std::vector<int> order = allocation_order(graph_, input_.tensor);
    std::int64_t dense = 1;
    for (const int dim : std::views::reverse(order)) {
      const std::int64_t size = given_.sizes[dim];
      const std::int64_t stride = given_.strides[dim];
      if (size == 1) continue;
      if (graph_[tensor.logical[dim]].is_broadcast()) {
        if (stride == 0) continue;
        refuse(fmt::format("is declared expanded in dimension {}, which needs stride 0, but has stride {}",
                           dim, stride),
               fmt::format("expand the input, or replace that dimension's None on line {} by True or False",
                           input_.position.line));
      }
      if (tensor.layout.contiguous[dim] && stride != dense) {
        refuse(fmt::format("is declared contiguous in dimension {}, which needs stride {}, but has stride {}",
                           dim, dense, stride),
               fmt::format("set that dimension's contiguity to False on line {}; the flags run from the "
                           "slowest dimension to the fastest",
                           input_.position.line));
      }
      dense = *(Scalar(stride) * size).integer();
    }
  }

  const Graph& graph_;
  const GraphInput& input_;
  int index_;
  const Argument& given_;
};

/// False only if each stride steps past all that the smaller ones reach.
bool may_overlap(const Argument& tensor) {
  if (contains(tensor.sizes, 0)) return false;
  std::vector<std::pair<std::int64_t, std::int64_t>> steps;
  for (int dim = 0; dim < length(tensor.sizes); ++dim) {
    if (tensor.sizes[dim] > 1) steps.emplace_back(tensor.strides[dim], tensor.sizes[dim]);
  }
  std::ranges::sort(steps);
  std::int64_t reach = 0;
  for (const auto& [stride, size] : steps) {
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

}  // namespace

void check_inputs(const Graph& graph, const std::vector<Argument>& arguments, SourcePosition call) {
  if (arguments.size() != graph.inputs.size()) {
    throw bad_input(
        fmt::format("the fusion defines {}, but is given {}", counted(length(graph.inputs), "input"),
                    arguments.size()),
        call, "each define_tensor, and each define_scalar without a value, takes one input, used or not");
  }
  for (int index = 0; index < length(arguments); ++index) InputCheck(graph, index, arguments[index]).run();
}

void check_in_place(const Graph& graph, const GraphOutput& output, const Bindings& bindings,
                    SizeKnowledge& sizes) {
  const Tensor& input = graph[output.alias];
  const Argument& given = bindings.arguments[input.op.argument];
  const std::vector<Scalar> shape = shape_of(graph, output.tensor);
  if (bindings.integers(shape) != given.sizes) {
    throw bad_input(fmt::format("{} has shape {}, so it cannot be written over {}, which has shape {}",
                                graph[output.tensor].name, bindings.integers(shape), input.name, given.sizes),
                    output.position);
  }
  if (may_overlap(given)) {
    throw bad_input(
        fmt::format("{} cannot be written in place: with sizes {} and strides {}, its elements overlap",
                    input.name, given.sizes, given.strides),
        output.position, "give it memory of its own, as with .contiguous()");
  }
  for (int dim = 0; dim < length(shape); ++dim)
    sizes.require_equal(shape[dim], shape_of(graph, output.alias)[dim], {});
}

}  // namespace fusestep
