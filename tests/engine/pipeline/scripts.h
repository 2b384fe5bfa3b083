#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "engine/support/error.h"

namespace fusestep {

/// A repro script whose definition starts on line 4.
inline std::string script(std::string_view definition, std::string_view inputs) {
  return fmt::format(
      "import torch\nfrom nvfuser_direct import FusionDefinition, DataType\nwith FusionDefinition() as "
      "fd:{}\n"
      "fd.execute([{}])\n",
      definition, inputs);
}

inline std::string one_segment() {
  return script(R"(
    x = fd.define_tensor(shape=[-1, -1], contiguity=[True, True], dtype=DataType.Float)
    y = fd.ops.neg(x)
    fd.add_output(y))",
                "torch.randn(5, 7, device='cuda')");
}

/// Two kernels, each with a constant of its own to spoil.
inline std::string two_segments() {
  return script(R"(
    x = fd.define_tensor(shape=[-1, -1], contiguity=[True, True], dtype=DataType.Float)
    scaled = fd.ops.mul(x, 3.25)
    kept = fd.ops.segment_set(scaled)
    y = fd.ops.add(kept, 7.75)
    fd.add_output(y))",
                "torch.randn(5, 7, device='cuda')");
}

/// The script with one more `execute` call for each entry.
inline std::string then_executing(std::string text, const std::vector<std::string>& calls) {
  for (const std::string& inputs : calls) text += fmt::format("fd.execute([{}])\n", inputs);
  return text;
}

/// `y` has the shape that the column sums of `counts` give. `x` is defined after that shape.
inline std::string computed_shape() {
  return script(R"(
    counts = fd.define_tensor(shape=[-1, 2], contiguity=[True, True], dtype=DataType.Int)
    sizes = fd.ops.sum(counts, [0])
    x = fd.define_tensor(shape=[-1], contiguity=[True], dtype=DataType.Float)
    y = fd.ops.neg(fd.ops.reshape(x, sizes))
    fd.add_output(y))",
                "torch.tensor([[1, 2], [2, 3]]), torch.randn(15)");
}

/// Replaces every `old`, of which there must be one.
inline std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
  ensure(text.find(old) != std::string::npos, "the text holds what is to be replaced");
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size()) {
    text.replace(at, old.size(), fresh);
  }
  return text;
}

/// The CUDA with `statement` at the start of its kernel.
inline std::string starting_with(std::string cuda, std::string_view statement) {
  return cuda.insert(cuda.find('{', cuda.rfind("__global__")) + 1, statement);
}

}  // namespace fusestep
