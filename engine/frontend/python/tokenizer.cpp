#include "engine/frontend/python/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/support/containers.h"

namespace fusestep::python {
namespace {

/// Enough for as many ops as a graph may have, each with a line for a scalar.
constexpr int kMostTokens = 1'500'000;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr auto kKeywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

// Longer ones first, so that the first match is the longest.
constexpr auto kLongOperators = std::to_array<std::string_view>(
    {"**=", "//=", ">>=", "<<=", "...", "**", "//", ">>", "<<", "<=", ">=", "==",
     "!=",  "->",  ":=",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "@="});
constexpr std::string_view kShortOperators = "+-*/%&|^~<>=@.,:;()[]{}";
constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_quote(char c) { return c == '"' || c == '\''; }

/// Cuts any text into tokens. A Newline stands for each line end that no backslash joins to the next line.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {
    if (text.starts_with(kByteOrderMark)) offset_ = line_start_ = kByteOrderMark.size();
  }

  Token next() {
    skip_space();
    const size_t begin = offset_;
    const SourcePosition position{line_, static_cast<int>(begin - line_start_) + 1};
    const TokenKind kind = scan();
    return {kind, text_.substr(begin, offset_ - begin), position};
  }

 private:
  [[nodiscard]] bool at_end() const { return offset_ >= text_.size(); }
  [[nodiscard]] bool at(std::string_view word) const { return text_.substr(offset_).starts_with(word); }
  [[nodiscard]] char peek(size_t ahead = 0) const {
    return offset_ + ahead < text_.size() ? text_[offset_ + ahead] : '\0';
  }

  void advance(size_t count = 1) {
    for (; count > 0 && !at_end(); --count) {
      if (text_[offset_++] != '\n') continue;
      ++line_;
      line_start_ = offset_;
    }
  }

  void skip_space() {
    while (true) {
      if (peek() == ' ' || peek() == '\t' || peek() == '\f' || peek() == '\r') {
        advance();
      } else if (at("\\\n") || at("\\\r\n")) {
        advance(peek(1) == '\r' ? 3 : 2);
      } else {
        return;
      }
    }
  }

  TokenKind scan() {
    if (at_end()) return TokenKind::End;
    const char first = peek();
    if (first == '\n') {
      advance();
      return TokenKind::Newline;
    }
    if (first == '#') {
      while (!at_end() && peek() != '\n' && !at("\r\n")) advance();
      return TokenKind::Comment;
    }
    if (is_digit(first) || (first == '.' && is_digit(peek(1)))) return scan_number();
    if (is_quote(first)) return scan_string();
    return at_name_character() ? scan_word() : scan_operator();
  }

  /// Two-byte characters from U+00C0 up are letters; typographic spaces, quotes and dashes lie outside.
  [[nodiscard]] bool at_name_character() const {
    const auto byte = static_cast<unsigned char>(peek());
    return is_letter(peek()) || is_digit(peek()) || (byte >= 0xC3 && byte <= 0xDF);
  }

  void advance_character() {
    advance();
    while ((static_cast<unsigned char>(peek()) & 0xC0) == 0x80) advance();
  }

  TokenKind scan_number() {
    const bool hexadecimal = at("0x") || at("0X");
    bool seen_point = false;
    while (is_letter(peek()) || is_digit(peek()) || (peek() == '.' && !seen_point)) {
      seen_point = seen_point || peek() == '.';
      const bool exponent = !hexadecimal && (peek() == 'e' || peek() == 'E');
      advance(exponent && (peek(1) == '+' || peek(1) == '-') ? 2 : 1);
    }
    return TokenKind::Number;
  }

  TokenKind scan_word() {
    const size_t begin = offset_;
    while (at_name_character()) advance_character();
    const std::string_view word = text_.substr(begin, offset_ - begin);
    const bool is_prefix = word.size() <= 2 && word.find_first_not_of("rRbBuUfF") == std::string_view::npos;
    if (is_prefix && is_quote(peek())) return scan_string();
    return contains(kKeywords, word) ? TokenKind::Keyword : TokenKind::Name;
  }

  TokenKind scan_string() {
    const bool triple = peek(1) == peek() && peek(2) == peek();
    const std::string_view quote = text_.substr(offset_, triple ? 3 : 1);
    advance(quote.size());
    while (!at_end() && (triple || peek() != '\n')) {
      if (at(quote)) {
        advance(quote.size());
        return TokenKind::String;
      }
      if (peek() == '\\') advance(at("\\\r\n") ? 2 : 1);
      advance();
    }
    return TokenKind::Invalid;
  }

  TokenKind scan_operator() {
    for (const std::string_view symbol : kLongOperators) {
      if (symbol[0] != peek() || !at(symbol)) continue;
      advance(symbol.size());
      return TokenKind::Operator;
    }
    const bool known = contains(kShortOperators, peek());
    known ? advance() : advance_character();
    return known ? TokenKind::Operator : TokenKind::Invalid;
  }

  std::string_view text_;
  size_t offset_ = 0;
  size_t line_start_ = 0;
  int line_ = 1;
};

Error invalid_token(const Token& token) {
  if (std::ranges::any_of(token.text, is_quote)) {
    return bad_input("this string is never closed", token.position, "add the closing quote");
  }
  if (token.text == "\xC2\xA0") {
    return bad_input("this is a no-break space, as web pages and chat programs put into pasted code",
                     token.position, R"(replace them all with plain spaces: sed -i 's/\xC2\xA0/ /g' FILE)");
  }
  const auto byte = static_cast<unsigned char>(token.text[0]);
  const bool printable = byte > ' ' && byte < 0x7F;
  return bad_input(printable ? fmt::format("unexpected character '{}'", token.text)
                             : fmt::format("unexpected byte 0x{:02X}", byte),
                   token.position, "a script is Python source in UTF-8, with plain quotes and spaces");
}

/// Turns the scanner's tokens into logical lines and blocks.
class Layout {
 public:
  void add(const Token& token) {
    if (token.kind == TokenKind::Invalid) throw invalid_token(token);
    if (token.kind == TokenKind::Comment) return;
    if (token.kind == TokenKind::Newline) {
      if (brackets_.empty()) end_line(token.position);
      return;
    }
    if (!in_line_) indent_to(token);
    in_line_ = true;
    if (token.kind == TokenKind::Operator) pair_bracket(token);
    tokens_.push_back(token);
  }

  std::vector<Token> finish(SourcePosition end) {
    if (!brackets_.empty()) {
      const Token& open = brackets_.back();
      throw bad_input(fmt::format("this '{}' is never closed", open.text), open.position,
                      fmt::format("add the '{}'", kClosers[kOpeners.find(open.text)]));
    }
    end_line(end);
    if (!tokens_.empty()) end = tokens_.back().position;
    for (size_t level = 1; level < indents_.size(); ++level) tokens_.push_back({TokenKind::Dedent, {}, end});
    tokens_.push_back({TokenKind::End, {}, end});
    return std::move(tokens_);
  }

 private:
  void end_line(SourcePosition position) {
    if (in_line_) tokens_.push_back({TokenKind::Newline, {}, position});
    in_line_ = false;
  }

  static int indentation(const Token& token) {
    const auto count = static_cast<size_t>(token.position.column - 1);
    int width = 0;
    for (const char c : std::string_view(token.text.data() - count, count)) {
      width = c == '\t' ? (width / 8 + 1) * 8 : width + 1;
    }
    return width;
  }

  void indent_to(const Token& token) {
    const int width = indentation(token);
    if (indents_.empty()) indents_.push_back(width);
    if (width > indents_.back()) {
      indents_.push_back(width);
      tokens_.push_back({TokenKind::Indent, {}, token.position});
    }
    for (; indents_.size() > 1 && width < indents_.back(); indents_.pop_back()) {
      tokens_.push_back({TokenKind::Dedent, {}, token.position});
    }
    if (width != indents_.back()) {
      throw bad_input("this indentation matches no enclosing block", token.position,
                      "line it up with the statements of the block that it belongs to");
    }
  }

  void pair_bracket(const Token& token) {
    if (contains(kOpeners, token.text[0])) brackets_.push_back(token);
    const size_t kind = kClosers.find(token.text[0]);
    if (kind == std::string_view::npos) return;
    if (brackets_.empty()) {
      throw bad_input(fmt::format("this '{}' closes nothing", token.text), token.position, "remove it");
    }
    const Token& open = brackets_.back();
    if (open.text[0] != kOpeners[kind]) {
      throw bad_input(fmt::format("this '{}' does not match the '{}' on line {}", token.text, open.text,
                                  open.position.line),
                      token.position,
                      fmt::format("close that one first, with '{}'", kClosers[kOpeners.find(open.text)]));
    }
    brackets_.pop_back();
  }

  std::vector<Token> tokens_;
  std::vector<Token> brackets_;
  std::vector<int> indents_;
  bool in_line_ = false;
};

}  // namespace

std::vector<Span> highlight(std::string_view text) {
  std::vector<Span> spans;
  Scanner scanner(text);
  for (Token token = scanner.next(); token.kind != TokenKind::End; token = scanner.next()) {
    std::string_view rest = token.text;
    for (int line = token.position.line; !rest.empty(); ++line) {
      std::string_view piece = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(piece.size() + 1, rest.size()));
      if (piece.ends_with('\r')) piece.remove_suffix(1);
      const auto begin = static_cast<size_t>(piece.data() - text.data());
      if (!piece.empty()) spans.push_back({token.kind, line, begin, begin + piece.size()});
    }
  }
  return spans;
}

std::vector<Token> tokenize(std::string_view text) {
  Scanner scanner(text);
  Layout layout;
  Token token = scanner.next();
  for (int count = 0; token.kind != TokenKind::End; token = scanner.next()) {
    if (token.kind != TokenKind::Newline && ++count > kMostTokens)
      throw bad_input(fmt::format("the script is past the limit of {} tokens", kMostTokens), token.position);
    layout.add(token);
  }
  return layout.finish(token.position);
}

}  // namespace fusestep::python
