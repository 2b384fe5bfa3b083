#pragma once

#include <string>
#include <string_view>

#include "engine/ir/graph.h"

namespace fusestep {

/// "iteration", "reduction" or "broadcast".
std::string_view name_of(AxisKind kind);

/// "serial", "blockIdx.x", "threadIdx.x", "unroll", "vectorize" and so on.
std::string_view name_of(ParallelType type);

/// "local", "shared" or "global".
std::string_view name_of(MemoryType type);

/// The kind's letter and the id: `i3`, `r4`, `b5`.
std::string axis_name(const Graph& graph, AxisId axis);

/// With the extent: `i3{T0.size[1]}`, `b5{1 ex 64}`.
std::string axis_text(const Graph& graph, AxisId axis);

/// `[i3, r4]`.
std::string axis_names(const Graph& graph, const std::vector<AxisId>& axes);

/// `split(i3, 4)`, `merge(i1, i2)`.
std::string transform_text(const Graph& graph, TransformId transform);

/// `add(T3, 0.5)`.
std::string op_text(const Graph& graph, TensorId tensor);

/// `T5[i7{12} blockIdx.x, i8{4}]`: the loop domain.
std::string loop_text(const Graph& graph, TensorId tensor);

/// Every tensor with its op, its domains and the transforms between them.
std::string to_string(const Graph& graph);

}  // namespace fusestep
