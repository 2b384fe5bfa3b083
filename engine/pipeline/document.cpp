#include "engine/pipeline/document.h"

#include <filesystem>

#include "engine/data/files.h"
#include "engine/pipeline/inputs.h"
#include "engine/pipeline/saved_run.h"
#include "engine/pipeline/shape_runner.h"

namespace fusestep {
namespace {

Compilation compile_first(const Document& document, DeviceChoice device) {
  std::optional<Script> script;
  try {
    script = read_script(document.text);
    const Execution& first = script->executions.at(0);
    const std::vector<Argument> arguments = resolve_arguments(first.inputs, document.inputs);
    std::map<TensorId, Variants> compiled;
    ShapeRunner shapes({first, arguments, document.inputs, device, document.ptx}, compiled);
    return compile(*script, arguments, std::ref(shapes));
  } catch (const Error& error) {
    return failed_reading(std::move(script), error);
  }
}

}  // namespace

Document open_text(std::string text, std::string path, const InputSource& inputs, DeviceChoice device) {
  Document document{.path = std::move(path), .text = std::move(text), .inputs = inputs};
  document.compilation = compile_first(document, device);
  return document;
}

Document open_file(const std::string& path, const InputSource& inputs, DeviceChoice device) {
  if (path == "-") return open_text(read_standard_input(), "<stdin>", inputs, device);

  const std::filesystem::path file(path);
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(file, ignored);
  if (!is_folder && file.filename() != "run.json") return open_text(read_file(file), path, inputs, device);

  Document document =
      read_saved_run(is_folder ? path : (file.has_parent_path() ? file.parent_path().string() : "."));
  if (!inputs.directory.empty()) document.inputs = inputs;
  document.compilation = compile_first(document, device);
  return document;
}

}  // namespace fusestep
