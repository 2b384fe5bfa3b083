#pragma once

#include "engine/frontend/python/syntax.h"
#include "engine/frontend/python/tokenizer.h"

namespace fusestep::python {

/// An Integer or a Float, negated on request because the lowest integer has no positive twin. Complex
/// numbers and integers beyond 64 bits are Unevaluated.
Node number_literal(const Token& token, bool negated);

/// Appends the token's characters to a String, which an `f` prefix turns into a FormatString.
void append_string_literal(const Token& token, Node& string);

}  // namespace fusestep::python
