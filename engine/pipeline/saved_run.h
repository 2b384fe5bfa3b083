#pragma once

#include <string>

#include "engine/pipeline/run.h"

namespace fusestep {

/// Writes `run.json`, `script.py`, `segment<k>.cu`, `in<k>.npy` and `out<k>.npy` into `directory`, which is
/// made if need be.
void save_run(const Document& document, const RunResult& result, const std::string& directory);

/// The outputs and findings that a document's `saved_run` recorded, judged anew by the reference. No kernel
/// runs, so the device that they came from is not needed.
RunResult recorded_result(const Document& document);

/// For `open_file`: the script, inputs, kernels and `compilation.options` of the saved run in `directory`,
/// not yet compiled.
Document read_saved_run(const std::string& directory);

}  // namespace fusestep
