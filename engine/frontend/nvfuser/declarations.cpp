#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "engine/frontend/contiguity.h"
#include "engine/frontend/limits.h"
#include "engine/frontend/nvfuser/definition.h"
#include "engine/frontend/torch/tensor.h"
#include "engine/support/containers.h"

namespace fusestep::nvfuser {
namespace {

using python::as;
using Sizes = std::vector<std::int64_t>;

/// The dimensions from the slowest in memory to the fastest.
std::vector<int> slowest_first(const Given& stride_order, int rank) {
  std::vector<int> ranks = stride_order.present() ? stride_order.dimensions() : std::vector<int>{};
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (ranks.empty()) return order;
  for (int& each : ranks) each += each < 0 ? rank : 0;
  if (!std::ranges::is_permutation(ranks, order)) {
    throw bad_input(fmt::format("the stride_order {} is no permutation for a tensor of rank {}", ranks, rank),
                    stride_order.position, "use each number from 0, the fastest, to the rank less 1 once");
  }
  for (int dim = 0; dim < rank; ++dim) order[rank - 1 - ranks[dim]] = dim;
  return order;
}

Value declare(Definition& definition, const std::vector<InputDimension>& dimensions,
              const std::vector<int>& order, DataType type) {
  std::vector<int> stride_order(order.size());
  for (int place = 0; place < length(order); ++place) stride_order[order[place]] = length(order) - 1 - place;
  if (std::ranges::is_sorted(order)) stride_order.clear();
  return definition.wrap(definition.builder.input_tensor(dimensions, type, stride_order));
}

void check_device(const Given& is_cpu, size_t rank) {
  if (is_cpu.flag() && rank > 0) {
    throw bad_input("only a 0-d tensor may be on the CPU", is_cpu.position, "write is_cpu=False");
  }
}

Value define_by_shape(Definition& definition, const Call& call) {
  const Arguments a(
      call,
      "shape|symbolic_sizes|sizes|ndims, contiguity|contiguous=False, dtype=None, is_cpu=False, "
      "stride_order=None");
  const Sizes shape = a["shape"].integers();
  check_device(a["is_cpu"], shape.size());
  std::vector<InputDimension> dimensions;
  for (const std::int64_t size : shape) dimensions.push_back({size});
  const std::vector<int> order = slowest_first(a["stride_order"], length(shape));

  const Given& contiguity = a["contiguity"];
  std::vector<Given> flags(shape.size(), contiguity.present() ? contiguity : Given{false});
  if (as<python::Collection>(contiguity.value) != nullptr) flags = contiguity.per_dimension();
  std::vector<int> flagged = order;
  // For a while, scripts had no entry for a broadcast.
  if (flags.size() < shape.size()) std::erase_if(flagged, [&](int dim) { return shape[dim] == 1; });
  if (flags.size() != flagged.size()) {
    throw bad_input(
        fmt::format("contiguity has {} entries for a tensor of rank {}", flags.size(), shape.size()),
        contiguity.position, "give True, False or None for each dimension");
  }
  for (size_t place = 0; place < flags.size(); ++place) {
    InputDimension& dimension = dimensions[flagged[place]];
    const bool promised = flags[place].present() && flags[place].flag();
    dimension.contiguous = promised && dimension.size != 1;
    dimension.expanded = !flags[place].present() && dimension.size != 1;
  }
  const auto* dtype = as<python::EnumMember>(a["dtype"].value);
  if (dtype != nullptr && dtype->name == "UInt64") {
    definition.unsigned_inputs.insert(TensorId{definition.builder.graph().tensors.size()});
    return declare(definition, dimensions, order, DataType::Int);
  }
  return declare(definition, dimensions, order, definition.type(a["dtype"]).value_or(DataType::Float));
}

Value define_by_strides(Definition& definition, const Sizes& sizes, const Sizes& strides, DataType type,
                        bool static_sizes) {
  if (sizes.size() != strides.size()) {
    throw definition.builder.refuse(
        fmt::format("the sizes have rank {}, but the strides have rank {}", sizes.size(), strides.size()),
        "give one stride for each size");
  }
  for (int dim = 0; dim < length(sizes); ++dim) {
    if (sizes[dim] < 0 || strides[dim] < 0) {
      throw definition.builder.refuse(
          fmt::format("dimension {} has a negative size or stride", dim),
          "for a size that is known at run time, write shape=[-1] and no strides");
    }
  }
  const auto [order, flags] = contiguity_of(sizes, strides);
  std::vector<InputDimension> dimensions(sizes.size());
  for (int dim = 0; dim < length(sizes); ++dim) {
    dimensions[dim].size = static_sizes || sizes[dim] == 1 ? sizes[dim] : -1;
    dimensions[dim].expanded = strides[dim] == 0 && sizes[dim] != 1;
    if (flags[dim]) dimensions[dim].contiguous = *flags[dim];
  }
  return declare(definition, dimensions, order, type);
}

bool gives_strides(const Call& call) {
  if (call.keyword("strides").present()) return true;
  const auto* second =
      call.positional.size() > 1 ? as<python::Collection>(call.positional[1].value) : nullptr;
  return second != nullptr && std::ranges::any_of(second->items(), [](Value each) {
           return std::holds_alternative<std::int64_t>(each);
         });
}

Value define_tensor(Definition& definition, const Call& call) {
  if (python::as_integer((call.positional.empty() ? call.keyword("ndims") : call.positional[0]).value)) {
    const Arguments a(call, "ndims, dtype=None, is_cpu=False");
    const int rank = a["ndims"].small_integer();
    if (rank < 0 || rank > kMostDimensionsRead) throw a["ndims"].mismatch("a rank");
    check_device(a["is_cpu"], rank);
    return declare(definition, std::vector<InputDimension>(rank), {},
                   definition.type(a["dtype"]).value_or(DataType::Float));
  }
  if (!gives_strides(call)) return define_by_shape(definition, call);
  const Arguments a(call, "sizes|shape, strides, dtype=None, static_sizes=False, is_cpu=False");
  const Sizes sizes = a["sizes"].integers();
  check_device(a["is_cpu"], sizes.size());
  const Sizes strides = a["strides"].integers();
  return define_by_strides(definition, sizes, strides, definition.type(a["dtype"]).value_or(DataType::Float),
                           a["static_sizes"].flag());
}

Value from_pytorch(Definition& definition, const Call& call) {
  const Arguments a(call, "tensor, static_sizes=False");
  const Given& given = a.all()[0];
  const auto& model = given.object<torch::Tensor>("a torch tensor");
  return define_by_strides(definition, model.view.sizes, model.view.strides, model.type,
                           a["static_sizes"].flag());
}

Value define_scalar(Definition& definition, const Call& call) {
  const Arguments a(call, "value|val=None, dtype=None");
  const bool type_first = as<python::EnumMember>(a["value"].value) != nullptr;
  const std::optional<DataType> type = definition.type(a[type_first ? "value" : "dtype"]);
  if (type_first || !a["value"].present()) {
    return definition.wrap(definition.builder.input_scalar(type.value_or(DataType::Double)));
  }
  const Scalar value = definition.scalar(a["value"]);
  return definition.wrap(cast(value, type.value_or(value.type())));
}

Value define_vector(Definition& definition, const Call& call) {
  const Arguments a(call, "values|size, dtype=None");
  std::vector<Value> entries;
  if (const auto count = python::as_integer(a["values"].value)) {
    if (*count < 0 || *count > kMostDimensionsRead)
      throw a["values"].mismatch("a list, or the length of a shape");
    while (length(entries) < *count)
      entries.push_back(definition.wrap(definition.builder.input_scalar(DataType::Int)));
  } else {
    for (const Given& entry : a["values"].per_dimension())
      entries.push_back(definition.wrap(definition.scalar(entry)));
  }
  return definition.runtime.tuple(std::move(entries));
}

Value add_output(Definition& definition, const Call& call) {
  const Arguments a(call, "output, alias_input=None, stride_order=None");
  const bool order_second = as<python::Collection>(a["alias_input"].value) != nullptr;
  const bool is_in_place = a["alias_input"].present() && !order_second;
  if (is_in_place && as<FusionValue>(a["alias_input"].value) == nullptr)
    throw a["alias_input"].mismatch("an input tensor or a stride order");
  const Operand output = definition.operand(a["output"]);
  if (const auto* tensor = std::get_if<TensorId>(&output);
      tensor != nullptr && Definition::is_scheduled(*tensor)) {
    throw definition.lacks("an output that a scheduling call made", call.position);
  }
  if (is_in_place) {
    const TensorId target = definition.tensor(a["alias_input"]);
    if (Definition::is_scheduled(target)) throw a["alias_input"].mismatch("an input tensor");
    if (a["stride_order"].present())
      throw definition.builder.refuse(
          "an in-place output has its input's layout, so it takes no stride_order");
    definition.builder.add_output_over(output, target);
    return {};
  }
  const Given& order = a[order_second ? "alias_input" : "stride_order"];
  definition.builder.add_output(output, order.present() ? order.dimensions() : std::vector<int>{});
  return {};
}

const std::map<std::string_view, Value (*)(Definition&, const Call&)> kMethods = {
    {"add_input", [](Definition&, const Call&) { return Value{}; }},
    {"add_output", add_output},
    {"define_constant", define_scalar},
    {"define_scalar", define_scalar},
    {"define_tensor", define_tensor},
    {"define_vector", define_vector},
    {"from_pytorch", from_pytorch},
};

}  // namespace

std::optional<Value> declaring_method(Definition& definition, const std::string& name) {
  const auto found = kMethods.find(name);
  if (found == kMethods.end()) return std::nullopt;
  return definition.method(
      name, [&definition, found](const Call& call) { return found->second(definition, call); });
}

}  // namespace fusestep::nvfuser
