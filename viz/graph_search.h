#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/pipeline/compile.h"
#include "viz/tensor_ref.h"

// Finding tensors in graphs: by name, by what was typed, and by nearness.

namespace fusestep::viz {

/// The script's graph and then each segment's, which between them have every tensor.
std::vector<const Graph*> graphs_of(const Compilation& compilation);

std::optional<TensorRef> tensor_called(const Compilation& compilation, std::string_view name);

/// The tensors whose name, op or type have all the typed words, each once. One of just that name comes first.
std::vector<TensorRef> search_tensors(const std::vector<const Graph*>& graphs, const std::string& typed);

/// The operands, and the shape tensors whose elements give the op its sizes.
std::vector<TensorId> sources_of(const Graph& graph, TensorId tensor);

/// `centre`, what it comes from and what comes of it within `reach` ops, and the other operands of the
/// latter, in the graph's order. Of a crowd, the nearest are kept.
std::vector<TensorId> neighbourhood(const Graph& graph, TensorId centre, int reach);

}  // namespace fusestep::viz
