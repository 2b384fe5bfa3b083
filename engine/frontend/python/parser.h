#pragma once

#include <string_view>

#include "engine/frontend/python/syntax.h"

namespace fusestep::python {

/// The Block of a module's statements. Throws bad input at the first syntax error.
Node parse(std::string_view text);

}  // namespace fusestep::python
