#pragma once

#include <string>

#include "engine/codegen/cuda_source.h"
#include "engine/lower/kernel.h"

namespace fusestep {

/// Spells a kernel as CUDA, with the script's names and a comment that ties each statement to its script
/// line.
CudaSource generate_cuda(const Kernel& kernel);

/// The kernel's loops, predicates, buffers and barriers in a shorter notation than CUDA.
std::string to_string(const Kernel& kernel);

}  // namespace fusestep
