#pragma once

#include <functional>
#include <memory>

#include "engine/pipeline/observed_run.h"

// The values of any tensor of a run. Ids are those of the script's graph.

namespace fusestep {

/// Where a tensor's values come from. Only outputs and tensors that cross a cut are ever in a device's
/// memory.
enum class ValueSource { Input, Device, Reference };

struct TensorValues {
  std::string name;
  ValueSource source = ValueSource::Reference;
  std::string title;  ///< Names the source: `Input`, `Virtual GPU`, `Recorded on a GPU`, `Reference`.
  std::string note;   ///< Which segment wrote the values, or why no device's values are to be had.
  std::shared_ptr<const HostTensor> values;

  /// What a device's values are held to, with their type and sizes. Null for the other sources.
  std::shared_ptr<const Expected> expected;
  std::string expected_note;
};

/// The source of every tensor. Nothing is evaluated.
IdVector<TensorId, ValueSource> value_sources(const Compilation& compilation, const ObservedRun& run);

/// Evaluates the reference as far as need be, and reports the share that is done. The result shares what
/// `run` already holds. Throws as `evaluate_reference` does.
TensorValues tensor_values(const Compilation& compilation, const std::shared_ptr<const ObservedRun>& run,
                           TensorId tensor, const std::stop_token& stop = {},
                           const std::function<void(double)>& progress = {});

}  // namespace fusestep
