#include "engine/pipeline/saved/saved_run.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "engine/data/files.h"
#include "engine/data/npy.h"
#include "engine/pipeline/divergence/diagnosis.h"
#include "engine/pipeline/index_inputs.h"
#include "engine/pipeline/inputs.h"
#include "engine/pipeline/judge.h"
#include "engine/pipeline/run_json.h"
#include "engine/pipeline/saved/files.h"
#include "engine/pipeline/saved/includes.h"
#include "engine/pipeline/saved/staged_save.h"
#include "engine/pipeline/shrink/shrink.h"
#include "engine/pipeline/strict_json.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

namespace fs = std::filesystem;

/// Copying and printing JSON recurse, so its depth is limited.
StrictJson parse_manifest(const fs::path& path) {
  return StrictJson::parse(
      read_text(path), [&](int depth, StrictJson::parse_event_t /*event*/, const StrictJson& /*parsed*/) {
        constexpr int kDeepest = 64;
        if (depth > kDeepest)
          throw bad_file(path, fmt::format("this is nested past the limit of {}", kDeepest));
        return true;
      });
}

/// Hands the folder's `run.json` to `read`. Whatever it lacks is bad input in that file.
template <typename Read>
void read_manifest(const fs::path& directory, const Read& read) {
  const fs::path path = directory / "run.json";
  if (std::error_code ignored; !fs::exists(path, ignored)) {
    throw bad_file(directory, "this folder is not a saved run: it has no run.json",
                   "`fusestep run FILE --save DIR` writes one");
  }
  require_self_contained(directory);
  try {
    const StrictJson manifest = parse_manifest(path);
    if (const int format = manifest.at("format"); format != kSavedRunFormat) {
      throw bad_file(path, fmt::format("this run was saved in format {}, and this fusestep reads format {}",
                                       format, kSavedRunFormat));
    }
    read(manifest);
  } catch (const StrictJson::exception& error) {
    const std::string_view cause = error.what();
    throw bad_file(path,
                   fmt::format("this does not describe a saved run:{}", cause.substr(cause.find(']') + 1)));
  }
}

/// A run that names no target was planned for the default one.
CompileOptions recorded_options(const StrictJson& manifest) {
  CompileOptions options;
  if (!manifest.contains("target")) return options;
  const StrictJson& target = manifest.at("target");
  const auto amount = [&](const char* key) {
    constexpr std::int64_t kMost = std::int64_t{1} << 31;
    const std::int64_t value = target.at(key);
    if (value < 1 || value > kMost)
      throw bad_input(fmt::format("the saved target cannot have {} {}", key, value));
    return value;
  };
  options.default_target = {target.at("name"),
                            amount("multiprocessors"),
                            amount("threads_per_multiprocessor"),
                            amount("registers_per_multiprocessor"),
                            amount("shared_bytes_per_block"),
                            amount("l2_bytes")};
  const StrictJson& words = manifest.at("overrides");
  for (size_t each = 0; each < words.size(); each += 2)
    add_override(options.overrides, words.at(each).get<std::string>(), words.at(each + 1));
  return options;
}

HostTensor recorded_tensor(const fs::path& path, const StrictJson& described) {
  const HostTensor values = read_npy(path);
  const auto type = data_type_named(described.at("dtype").get<std::string>());
  const auto strides = described.at("strides").get<Shape>();
  if (!type || described.at("shape").get<Shape>() != values.sizes || strides.size() != values.sizes.size() ||
      std::ranges::any_of(strides, [](std::int64_t stride) { return stride < 0; })) {
    throw bad_file(path, "this is not the tensor that run.json describes");
  }
  HostTensor output = HostTensor::zeros(*type, values.sizes, strides);
  copy_elements(values, output);
  return output;
}

ThreadMoment recorded_moment(const StrictJson& described) {
  return {described.at("line"), described.value("ptx_line", 0), described.at("block"), described.at("thread"),
          described.value("clock", std::int64_t{-1})};
}

Finding recorded_finding(const StrictJson& described) {
  const auto [line, ptx_line, block, thread, clock] = recorded_moment(described);
  Finding finding{described.at("kind"),         line, described.at("message"), block, thread, ptx_line, clock,
                  described.value("buffer", "")};
  if (described.contains("element")) finding.element = described.at("element").get<std::int64_t>();
  if (described.contains("other_access"))
    finding.other_access = recorded_moment(described.at("other_access"));
  return finding;
}

void read_verdict(const StrictJson& manifest, const Compilation& compilation, RunResult& result) {
  result.device = manifest.at("device");
  result.device_description = manifest.at("device_description");
  for (const StrictJson& each : manifest.at("findings")) {
    const int segment = each.at("segment");
    if (segment < 0 || segment >= length(compilation.segments))
      throw bad_input(
          fmt::format("the saved run has a finding in segment {}, which its script lacks", segment));
    result.findings.push_back({segment, recorded_finding(each)});
  }
  restore_diagnosis(manifest.dump(), compilation, result);
}

void read_cuts(const StrictJson& manifest, const Document& document, RunResult& result) {
  const Graph& script = document.compilation.script->graph;
  std::map<std::string, TensorId> tensors;
  for (const TensorId id : script.tensors.ids()) tensors[script[id].name] = id;
  for (int position = 0; const StrictJson& each : manifest.value("saved_cuts", StrictJson::array())) {
    // They are large and nothing depends on them, so a copy may leave them out.
    const fs::path path = numbered_file(document.saved_run, "cut", position++);
    const auto tensor = tensors.find(each.at("name"));
    if (std::error_code ignored; tensor != tensors.end() && fs::exists(path, ignored))
      result.cuts[tensor->second] = recorded_tensor(path, each);
  }
}

void require_supplied_inputs(const StrictJson& manifest, const fs::path& folder) {
  const std::vector<fs::path> present = saved_files(folder);
  for (const StrictJson& name : manifest.value("supplied_inputs", StrictJson::array())) {
    if (contains(present, folder / name.get<std::string>())) continue;
    throw bad_file(folder, fmt::format("this saved run lacks {}", name.dump()),
                   "that input came from a file, so it cannot be made again; copy the whole folder");
  }
}

void read_inputs(const Document& document, const std::stop_token& stop, RunResult& result) {
  result.inputs = prepare_inputs(document, stop).values;
  if (contains(input_files(document.compilation.script->executions.at(0).inputs, document.inputs),
               fs::path()))
    result.notes.emplace_back("the inputs whose files are missing were made again from the saved seed");
}

/// Shows the judge what each segment wrote, and hands the cuts over to the run.
void replay_writes(const Compilation& compilation, const std::vector<HostTensor>& outputs, Judge& judge,
                   ObservedRun& run) {
  for (int index = 0; compilation.segmentation && index < length(compilation.segments); ++index) {
    const Segmentation& segmentation = *compilation.segmentation;
    for (const TensorId tensor : segmentation.segments[index].outputs) {
      const std::vector<GraphOutput>& declared = segmentation.graph.outputs;
      const auto output = std::ranges::find(declared, tensor, &GraphOutput::tensor);
      if (output != declared.end()) {
        judge.observe(index, tensor, outputs.at(output - declared.begin()));
      } else if (auto cut = run.result.cuts.extract(counterpart(compilation, tensor))) {
        judge.observe(index, tensor, cut.mapped());
        run.cuts[cut.key()] = {index, std::move(cut.mapped())};
      }
    }
  }
}

}  // namespace

bool holds_saved_run(const std::string& directory) {
  const fs::path path = fs::path(directory) / "run.json";
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return false;
  try {
    const StrictJson manifest = parse_manifest(path);
    return std::ranges::all_of(std::array{"format", "verdict", "device", "outputs", "segments"},
                               [&](const char* key) { return manifest.contains(key); });
  } catch (const StrictJson::exception&) {
    return false;
  }
}

Document read_saved_run(const std::string& directory) {
  const fs::path folder(directory);
  finish_interrupted_save(folder);
  Document document{.path = (folder / "script.py").string(), .inputs = {directory}, .saved_run = directory};
  read_manifest(folder, [&](const StrictJson& manifest) {
    require_supplied_inputs(manifest, folder);
    document.inputs.seed = manifest.at("seed");
    document.inputs.assumed = manifest.value("assumed", std::map<std::string, std::string>());
    document.compilation.options = recorded_options(manifest);
    if (manifest.contains("shrink"))
      document.shrinkage = std::make_shared<const Shrinkage>(read_shrink_json(manifest.at("shrink").dump()));
    for (const int segment : manifest.at("replaced_segments")) {
      if (segment < 0) throw bad_file(folder / "run.json", fmt::format("there is no segment {}", segment));
      const fs::path path = numbered_file(folder, "segment", segment);
      document.saved_kernels[segment] = {path.string(), confine_includes(read_text(path))};
    }
  });
  document.text = read_text(document.path);
  return document;
}

ShapeSource with_recorded_shapes(const Document& document, DeviceChoice device, ShapeSource computed) {
  if (document.saved_run.empty() || document.inputs.directory != document.saved_run ||
      device != DeviceChoice::Auto)
    return computed;
  return [folder = document.saved_run, inner = std::move(computed)](const Graph& folded, TensorId tensor) {
    ComputedShape shape = inner(folded, tensor);
    read_manifest(folder, [&](const StrictJson& manifest) {
      for (const StrictJson& each : manifest.value("shapes", StrictJson::array())) {
        if (each.at("tensor") != shape.name || each.at("values").size() != shape.values.size()) continue;
        shape.values = each.at("values").get<Shape>();
        if (shape.part) shape.device = each.at("device");
      }
    });
    return shape;
  };
}

bool is_as_saved(const Document& document) {
  if (document.saved_run.empty() || document.inputs.directory != document.saved_run) return false;
  bool is_same = false;
  read_manifest(document.saved_run, [&](const StrictJson& manifest) {
    const std::int64_t elements =
        manifest.contains("shrink") ? read_shrink_json(manifest.at("shrink").dump()).elements : 0;
    is_same = recorded_options(manifest).overrides == document.compilation.options.overrides &&
              elements == (document.shrinkage ? document.shrinkage->elements : 0);
  });
  return is_same;
}

std::map<int, std::string> saved_cuda(const Document& document) {
  std::map<int, std::string> kernels;
  for (const fs::path& path : saved_files(document.saved_run)) {
    const std::string name = path.filename().string();
    if (name.starts_with("segment"))
      kernels[std::stoi(name.substr(std::size("segment") - 1))] = read_text(path);
  }
  return kernels;
}

std::vector<std::string> saved_run_notes(const Document& document) {
  if (document.compilation.error || !is_as_saved(document)) return {};
  const std::vector<CompiledSegment>& segments = document.compilation.segments;
  std::vector<std::string> files;
  for (const auto& [index, cuda] : saved_cuda(document)) {
    if (document.saved_kernels.contains(index)) continue;
    if (index >= length(segments) || segments[index].cuda.text != cuda)
      files.push_back(numbered_file({}, "segment", index).string());
  }
  if (files.empty()) return {};
  return {fmt::format(
      "this build of fusestep generates other code than the saved {}: the recorded values are of the saved "
      "code, and the steps, the code shown and any new run are this build's",
      fmt::join(files, ", "))};
}

RunRecord read_record(const Document& document) {
  RunRecord record;
  read_manifest(document.saved_run, [&](const StrictJson& manifest) {
    RunResult result;
    read_verdict(manifest, document.compilation, result);
    record = {result.device, result.device_description, manifest.at("ok"), manifest.at("verdict"),
              result.findings};
    if (const Divergence* first = earliest_divergence(result)) record.first_divergence = *first;
    if (!manifest.contains("profile") || manifest.at("profile").at("partial").get<bool>()) return;
    for (const StrictJson& kernel : manifest.at("profile").at("kernels"))
      kernel.at("counters").get_to(record.counters[kernel.at("segment").get<int>()]);
  });
  return record;
}

HostTensor recorded_output(const Document& document, int position) {
  HostTensor output;
  read_manifest(document.saved_run, [&](const StrictJson& manifest) {
    output = recorded_tensor(numbered_file(document.saved_run, "out", position),
                             manifest.at("outputs").at(position));
  });
  return output;
}

ObservedRun recorded_run(const Document& document, const std::stop_token& stop) {
  if (document.saved_run.empty()) {
    throw bad_input("only a saved run has a recorded result", {},
                    "`fusestep run FILE --save DIR` writes one");
  }
  const Compilation& compilation = document.compilation;
  if (!compilation.concrete) throw Error(*compilation.error);
  if (!is_as_saved(document)) {
    throw bad_input("the recorded values are of other inputs, sizes or overrides than these", {},
                    "open the saved run as it is, or run it again");
  }

  ObservedRun run{.result = {.replaced = document.saved_kernels}, .recorded = true};
  RunResult& result = run.result;
  std::vector<HostTensor> outputs;
  read_manifest(document.saved_run, [&](const StrictJson& manifest) {
    read_verdict(manifest, compilation, result);
    result.device_description += ", as saved";
    result.notes = manifest.value("notes", std::vector<std::string>());
    read_cuts(manifest, document, result);
    for (int position = 0; position < length(compilation.script->graph.outputs); ++position) {
      outputs.push_back(recorded_tensor(numbered_file(document.saved_run, "out", position),
                                        manifest.at("outputs").at(position)));
    }
  });
  for (const std::string& note : saved_run_notes(document)) add_once(result.notes, note);
  read_inputs(document, stop, result);

  Judge judge(compilation, result.inputs, stop);
  replay_writes(compilation, outputs, judge, run);
  judge.conclude(std::move(outputs), result);
  return run;
}

}  // namespace fusestep
