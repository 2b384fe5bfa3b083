#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "engine/frontend/script.h"
#include "engine/ir/printer.h"

namespace fusestep {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

/// "EXIT LINE:COLUMN cause; hint", or "accepted".
inline std::string refusal(const std::string& text) {
  try {
    read_script(text);
  } catch (const Error& error) {
    return fmt::format("{} {}:{} {}; {}", static_cast<int>(error.kind), error.position.line,
                       error.position.column, error.what(), error.hint);
  }
  return "accepted";
}

/// Three lines that define a fusion `fd` whose output is its input.
inline const std::string kIdentity =
    "with FusionDefinition() as fd:\n  T0 = fd.define_tensor([-1])\n  fd.add_output(T0)\n";

/// Runs `code` between the definition and an execution, which the reader does not match with the definition.
inline std::string with_inputs(const std::string& code, const std::string& inputs) {
  return fmt::format("{}{}\nfd.execute([{}])\n", kIdentity, code, inputs);
}

/// "Float [2, 3] [3, 1] +0", or the value of a scalar.
inline std::string layout_text(const InputRecipe& input) {
  const Argument& argument = input.argument;
  if (!argument.is_tensor)
    return std::visit([](auto value) { return fmt::format("{}", value); }, argument.scalar);
  return fmt::format("{} {} {} +{}", name_of(argument.type), argument.sizes, argument.strides,
                     argument.offset);
}

inline std::string fill_text(const InputRecipe& input) {
  const Fill& fill = input.fill;
  std::vector<double> values;
  for (const Number value : fill.values) values.push_back(as_double(value));
  if (fill.kind == Fill::Kind::Values) return fmt::format("{}", values);
  const std::array kinds = {"normal", "uniform", "integer", "ramp"};
  return fmt::format("{} {} {} of {}", kinds.at(static_cast<size_t>(fill.kind)), fill.first, fill.second,
                     input.storage_elements);
}

inline std::vector<std::string> note_texts(const Script& script) {
  std::vector<std::string> texts;
  for (const Note& note : script.notes) texts.push_back(note.text);
  return texts;
}

/// Such as "T1 = neg(T0)", for all but the inputs.
inline std::vector<std::string> op_texts(const Script& script) {
  std::vector<std::string> texts;
  for (const TensorId id : script.graph.tensors.ids()) {
    if (!script.graph[id].is_input())
      texts.push_back(script.graph[id].name + " = " + op_text(script.graph, id));
  }
  return texts;
}

}  // namespace fusestep
