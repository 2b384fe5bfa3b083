#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/data/host_tensor.h"

namespace fusestep {

/// Reads NumPy's `.npy` format: versions 1 to 3, C or Fortran order, either endianness, and bools, integers
/// and floats of up to 8 bytes. Integers other than int32 become Int. Anything else is bad input.
HostTensor decode_npy(std::string_view bytes);

/// Version 1.0, in C order. NumPy has no BFloat16, which is therefore written as float32.
std::string encode_npy(const HostTensor& tensor);

/// An error names the file.
HostTensor read_npy(const std::filesystem::path& path);
void write_npy(const std::filesystem::path& path, const HostTensor& tensor);

}  // namespace fusestep
