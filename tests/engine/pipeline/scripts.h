#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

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
