#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"

// Actual sizes for showing. A compilation that failed early may not know them, and is still drawn.

namespace fusestep::viz {

std::optional<std::int64_t> known_value(const Scalar& scalar, const Bindings& bindings);

/// The number, or `?`.
std::string value_text(const Scalar& scalar, const Bindings& bindings);

/// `35`; for an expanded broadcast, `1 ex 64`.
std::string extent_text(const IterDomain& axis, const Bindings& bindings);

/// `Float [2, 96]`.
std::string type_text(const Graph& graph, TensorId tensor, const Bindings& bindings);

}  // namespace fusestep::viz
