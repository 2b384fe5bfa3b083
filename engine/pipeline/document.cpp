#include "engine/pipeline/document.h"

#include <filesystem>

#include "engine/data/files.h"
#include "engine/pipeline/inputs.h"
#include "engine/pipeline/saved_run.h"

namespace fusestep {
namespace {

Compilation compile_for(const std::string& text, const InputSource& inputs) {
  Compilation failed;
  try {
    failed.script = read_script(text);
    std::vector<Argument> arguments = resolve_arguments(failed.script->executions.at(0).inputs, inputs);
    return compile(std::move(*failed.script), std::move(arguments));
  } catch (const Error& error) {
    failed.error = error;
    failed.trace.add({.stage = failed.script ? Stage::Concrete : Stage::Graph,
                      .action = failed.script ? "read inputs" : "read script",
                      .reason = error.what(),
                      .outcome = Outcome::Failed,
                      .position = error.position});
    return failed;
  }
}

}  // namespace

Document open_text(std::string text, std::string path, const InputSource& inputs) {
  Document document{.path = std::move(path), .text = std::move(text), .inputs = inputs};
  document.compilation = compile_for(document.text, inputs);
  return document;
}

Document open_file(const std::string& path, const InputSource& inputs) {
  if (path == "-") return open_text(read_standard_input(), "<stdin>", inputs);

  const std::filesystem::path file(path);
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(file, ignored);
  if (!is_folder && file.filename() != "run.json") return open_text(read_file(file), path, inputs);

  Document document =
      read_saved_run(is_folder ? path : (file.has_parent_path() ? file.parent_path().string() : "."));
  if (!inputs.directory.empty()) document.inputs = inputs;
  document.compilation = compile_for(document.text, document.inputs);
  return document;
}

}  // namespace fusestep
