#pragma once

#include <string>

#include "engine/ir/graph.h"

namespace fusestep::viz {

/// Names one tensor across the stages, whose graphs each have their own ids. The default names none.
struct TensorRef {
  std::string name;
  TensorId origin;  ///< In the script's graph. A cache shares it with the tensor that it copies.

  [[nodiscard]] bool valid() const { return !name.empty(); }
  friend bool operator==(const TensorRef&, const TensorRef&) = default;
};

inline TensorRef ref_of(const Graph& graph, TensorId tensor) {
  return {graph[tensor].name, graph[tensor].origin};
}

/// Invalid if no tensor has that name.
inline TensorId tensor_named(const Graph& graph, std::string_view name) {
  for (const TensorId tensor : graph.tensors.ids()) {
    if (graph[tensor].name == name) return tensor;
  }
  return {};
}

/// The tensor of that name or, failing that, the first of that origin. Invalid if there is neither.
inline TensorId find_tensor(const Graph& graph, const TensorRef& ref) {
  const TensorId named = tensor_named(graph, ref.name);
  if (named.valid() || !ref.origin.valid()) return named;
  for (const TensorId tensor : graph.tensors.ids()) {
    if (graph[tensor].origin == ref.origin) return tensor;
  }
  return {};
}

}  // namespace fusestep::viz
