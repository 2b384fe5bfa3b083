#include <set>

#include "engine/data/files.h"
#include "engine/data/npy.h"
#include "engine/pipeline/dump/import.h"
#include "engine/pipeline/execute.h"
#include "engine/pipeline/inputs.h"
#include "engine/pipeline/run_json.h"
#include "engine/pipeline/saved/files.h"
#include "engine/pipeline/saved/saved_run.h"
#include "engine/pipeline/saved/staged_save.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

/// The input files whose values no seed gives again.
JsonText supplied_inputs(const Document& document) {
  std::set<std::string> names;
  for (const auto& path :
       input_files(document.compilation.script->executions.at(0).inputs, document.inputs)) {
    if (!path.empty()) names.insert(path.filename().string());
  }
  return JsonText::array(names);
}

/// What was assumed for a dump, and whose schedule ran.
JsonText assumptions(const Document& document) {
  std::map<std::string, std::string> assumed = document.inputs.assumed;
  if (document.dump)
    assumed["schedule"] = shows_nvfuser_schedule(document.compilation) ? "nvfuser" : "fusestep";
  JsonText json = JsonText::object();
  for (const auto& [name, value] : assumed) json.set(name, value);
  return json;
}

JsonText save_cuts(const Graph& script, const RunResult& result, const std::filesystem::path& folder) {
  JsonText cuts = JsonText::array();
  for (int position = 0; const auto& [tensor, values] : result.cuts) {
    write_npy(numbered_file(folder, "cut", position++), values);
    cuts.push(JsonText::object({{"name", script[tensor].name},
                                {"shape", JsonText::array(values.sizes)},
                                {"strides", JsonText::array(values.strides)},
                                {"dtype", name_of(values.type)}}));
  }
  return cuts;
}

/// A folder of the user's may hold files under the names that a saved run uses. They may stay only if the new
/// run has the same.
void require_no_foreign_files(const std::filesystem::path& folder, const std::filesystem::path& staged) {
  if (holds_saved_run(folder)) return;
  std::error_code ignored;
  for (const std::filesystem::path& path : saved_files(folder)) {
    if (!std::filesystem::is_regular_file(path, ignored)) continue;
    const std::filesystem::path ours = staged / path.filename();
    if (std::filesystem::file_size(ours, ignored) == std::filesystem::file_size(path, ignored) &&
        read_file(ours) == read_file(path))
      continue;
    throw bad_file(path, "this is no part of a saved run, and saving would overwrite it",
                   "save into another folder, or remove this file");
  }
}

/// Inputs that were read from the folder itself stay as they are.
void keep_own_inputs(const Document& document, const std::filesystem::path& folder,
                     const std::filesystem::path& staged) {
  std::error_code ignored;
  if (!std::filesystem::equivalent(document.inputs.directory, folder, ignored)) return;
  for (const auto& path :
       input_files(document.compilation.script->executions.at(0).inputs, document.inputs)) {
    if (!path.empty()) write_file(staged / path.filename(), read_file(path));
  }
}

void write_run(const Document& document, const RunResult& result, const std::filesystem::path& folder) {
  const Compilation& compilation = document.compilation;
  write_file(folder / "script.py", document.text);
  for (int index = 0; index < length(compilation.segments); ++index) {
    const std::string& cuda = cuda_of(compilation, index, result.replaced);
    if (!cuda.empty()) write_file(numbered_file(folder, "segment", index), cuda);
  }
  save_inputs(compilation.script->executions.at(0).inputs, result.inputs, folder);
  for (int position = 0; position < length(result.outputs); ++position)
    write_npy(numbered_file(folder, "out", position), result.outputs[position].values);
  write_file(folder / "run.json",
             run_json(document, result,
                      {{"saved_cuts", save_cuts(compilation.script->graph, result, folder)},
                       {"supplied_inputs", supplied_inputs(document)},
                       {"assumed", assumptions(document)}}));
}

}  // namespace

void save_run(const Document& document, const RunResult& result, const std::string& directory,
              const std::stop_token& stop) {
  StagedSave staged(directory);
  try {
    write_run(document, result, staged.path());
    keep_own_inputs(document, directory, staged.path());
  } catch (Error& error) {
    // The staging folder is gone by the time that anyone reads this.
    if (const std::filesystem::path file = error.file; file.parent_path() == staged.path())
      error.file = (directory / file.filename()).string();
    throw;
  }
  require_no_foreign_files(directory, staged.path());
  throw_if_stopped(stop);
  staged.commit();
}

}  // namespace fusestep
