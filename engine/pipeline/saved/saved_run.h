#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/pipeline/observed_run.h"

// A saved run is a folder that stands alone: it names no path, and a link that leads out of it is bad input.

namespace fusestep {

/// Writes `run.json`, `script.py`, `segment<k>.cu`, `in<k>.npy`, `out<k>.npy` and `cut<k>.npy` into
/// `directory`, which is made if need be. An earlier saved run there is replaced as a whole: after an error,
/// a stop or a kill, the folder holds either that run or this one.
void save_run(const Document& document, const RunResult& result, const std::string& directory,
              const std::stop_token& stop = {});

/// Whether the folder has a `run.json` that fusestep wrote, in any format.
bool holds_saved_run(const std::string& directory);

/// For `open_file`: the script, inputs, kernels and `compilation.options` of the saved run in `directory`,
/// not yet compiled.
Document read_saved_run(const std::string& directory);

/// `computed`, but giving the shapes that the document's saved run recorded, so that its steps are the same
/// on every machine. Shapes are computed anew for other inputs, and if a device is named.
ShapeSource with_recorded_shapes(const Document& document, DeviceChoice device, ShapeSource computed);

/// The outputs, cuts and findings that a document's `saved_run` recorded, judged anew by the reference. No
/// kernel runs, so the device that they came from is not needed. Its notes include `saved_run_notes`.
ObservedRun recorded_run(const Document& document, const std::stop_token& stop = {});

/// Whether the document is a saved run that is compiled as it was saved, for the same inputs and overrides.
bool is_as_saved(const Document& document);

/// The CUDA that ran, by segment.
std::map<int, std::string> saved_cuda(const Document& document);

/// Where the document's code is not what ran, because another build of fusestep saved it.
std::vector<std::string> saved_run_notes(const Document& document);

/// What a saved run says of itself, with nothing evaluated or judged.
struct RunRecord {
  std::string device;
  std::string device_description;
  bool ok = false;
  std::string verdict;
  std::vector<KernelFinding> findings;
  std::optional<Divergence> first_divergence;
  std::map<int, std::map<std::string, std::int64_t>> counters;  ///< By segment, if it was profiled whole.
};

RunRecord read_record(const Document& document);
HostTensor recorded_output(const Document& document, int position);

}  // namespace fusestep
