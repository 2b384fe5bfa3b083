#pragma once

#include <string>
#include <string_view>

namespace fusestep {

/// The files of codegen/device that define something which `code` mentions, and those that they need.
std::string helpers_for(std::string_view code);

/// Whether a variable of this name would break a kernel: a keyword, a built-in, a math function or a helper.
bool is_reserved_in_cuda(std::string_view name);

}  // namespace fusestep
