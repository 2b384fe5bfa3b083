#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/support/error.h"

namespace fusestep::python {

enum class TokenKind : std::uint8_t {
  Name,
  Keyword,
  Number,
  String,
  Operator,  ///< Brackets and punctuation too.
  Comment,
  Invalid,  ///< A stray character, or a string that never ends.
  Newline,  ///< This and the following come from `tokenize` only.
  Indent,
  Dedent,
  End,
};

/// A stretch of one line that has one colour.
struct Span {
  TokenKind kind = TokenKind::Name;
  int line = 1;      ///< From 1.
  size_t begin = 0;  ///< Byte offsets into the whole text.
  size_t end = 0;
};

/// The coloured stretches of any text, in order. White space is left out, and a string that runs over
/// several lines has one span on each. Never fails, whatever the text holds.
std::vector<Span> highlight(std::string_view text);

struct Token {
  TokenKind kind = TokenKind::End;
  std::string_view text;  ///< Points into the tokenized text.
  SourcePosition position;
};

/// The tokens that the parser reads: no comments, but the ends of logical lines and the changes of
/// indentation. The first line sets the outermost indentation. Columns count bytes.
///
/// Throws bad input for a stray character, an open string, brackets that do not pair, bad indentation, and
/// too many tokens.
std::vector<Token> tokenize(std::string_view text);

}  // namespace fusestep::python
