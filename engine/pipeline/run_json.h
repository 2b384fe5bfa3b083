#pragma once

#include <string>

#include "engine/data/json_text.h"
#include "engine/pipeline/run.h"

namespace fusestep {

constexpr int kSavedRunFormat = 1;

/// What `run --json` prints, which is also a saved run's `run.json`.
std::string run_json(const Document& document, const RunResult& result);

/// An array with each segment's scheduler, inputs, outputs and members.
JsonText segments_json(const Segmentation& segmentation);

std::vector<std::string> tensor_names(const Graph& graph, const std::vector<TensorId>& tensors);

}  // namespace fusestep
