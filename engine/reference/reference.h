#pragma once

#include <map>
#include <stop_token>
#include <vector>

#include "engine/data/comparison.h"
#include "engine/ir/graph.h"

namespace fusestep {

/// An index that lies outside its dimension, whatever the rounding.
struct IndexOutside : Error {
  IndexOutside(std::int64_t its_value, std::int64_t its_size, Shape its_place);

  std::int64_t value;
  std::int64_t size;
  Shape place;      ///< In the op's tensor of indices.
  TensorId reader;  ///< The gather or scatter.
};

/// Computes the `wanted` tensors of a script's graph straight from the definitions of their ops, and with
/// each element the bounds within which any right kernel stays. `inputs` has one entry for each of the
/// graph's; a scalar is 0-d.
///
/// It reads ops and dtypes only, never axes: every shape follows from the inputs' own, so concretisation and
/// lowering are judged and not trusted. Only what `wanted` depends on is computed, and each value is dropped
/// after its last use.
///
/// Sizes that do not fit, and tensors too big for memory, are bad input at the op's line.
std::map<TensorId, Expected> evaluate_reference(const Graph& graph, const std::vector<HostTensor>& inputs,
                                                const std::vector<TensorId>& wanted,
                                                const std::stop_token& stop = {});

/// What is taken as given, so that an evaluation starts in the middle of a graph.
struct Checkpoint {
  std::map<TensorId, const HostTensor*> values;
  const std::map<std::pair<int, int>, std::int64_t>* sizes = nullptr;  ///< As `Bindings::tensor_sizes`.
};

/// As `evaluate_reference`, but nothing that leads only to the tensors of `start` is computed or adds to the
/// bounds.
std::map<TensorId, Expected> resume_reference(const Graph& graph, const std::vector<HostTensor>& inputs,
                                              const Checkpoint& start, const std::vector<TensorId>& wanted,
                                              const std::stop_token& stop = {});

/// Throws `IndexOutside` if the index of `lookup`, or of one that it depends on, leaves its dimension, which
/// for `lookup` has this `size`. Its table is not computed.
void check_indices(const Graph& graph, const std::vector<HostTensor>& inputs, TensorId lookup,
                   std::int64_t size, const std::stop_token& stop = {});

}  // namespace fusestep
