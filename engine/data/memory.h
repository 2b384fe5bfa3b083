#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fusestep {

/// How many more bytes this process can use: the least of what the machine, its container and its own limits
/// leave.
std::int64_t available_memory();

/// Throws bad input, saying that `what` is too big, unless `bytes` are available. Linux grants almost any
/// allocation and kills the process later, so every large one asks here first.
void require_memory(double bytes, std::string_view what);

/// `1.5 GiB`.
std::string bytes_text(double bytes);

}  // namespace fusestep
