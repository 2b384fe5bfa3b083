#include "viz/sizes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace fusestep::viz {

std::optional<std::int64_t> known_value(const Scalar& scalar, const Bindings& bindings) {
  try {
    return bindings.integer(scalar);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::string value_text(const Scalar& scalar, const Bindings& bindings) {
  const auto value = known_value(scalar, bindings);
  return value ? std::to_string(*value) : "?";
}

std::string extent_text(const IterDomain& axis, const Bindings& bindings) {
  std::string text = value_text(axis.extent, bindings);
  if (axis.expanded_extent) text += " ex " + value_text(*axis.expanded_extent, bindings);
  return text;
}

std::string type_text(const Graph& graph, TensorId tensor, const Bindings& bindings) {
  std::vector<std::string> sizes;
  for (const Scalar& size : shape_of(graph, tensor)) sizes.push_back(value_text(size, bindings));
  return fmt::format("{} [{}]", name_of(graph[tensor].type), fmt::join(sizes, ", "));
}

}  // namespace fusestep::viz
