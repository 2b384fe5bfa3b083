#include "engine/frontend/python/literals.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace fusestep::python {
namespace {

int base_of(std::string_view digits) {
  if (digits.starts_with("0x")) return 16;
  if (digits.starts_with("0o")) return 8;
  return digits.starts_with("0b") ? 2 : 10;
}

}  // namespace

Node number_literal(const Token& token, bool negated) {
  std::string digits;
  for (const char c : token.text) {
    if (c != '_') digits += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  if (digits.ends_with('j')) return {Syntax::Unevaluated, token.position, "a complex number"};
  const int base = base_of(digits);
  const bool is_float = base == 10 && digits.find_first_of(".e") != std::string::npos;
  digits.replace(0, base == 10 ? 0 : 2, negated ? "-" : "");

  Node node{is_float ? Syntax::Float : Syntax::Integer, token.position};
  const char* end = digits.data() + digits.size();
  const auto [stop, status] = is_float ? std::from_chars(digits.data(), end, node.real)
                                       : std::from_chars(digits.data(), end, node.integer, base);
  if (stop != end || status == std::errc::invalid_argument) {
    throw bad_input(fmt::format("'{}' is not a number", token.text), token.position,
                    "numbers look like 42, 0x2A, 0.5 or 1e-05");
  }
  if (status != std::errc::result_out_of_range) return node;
  if (!is_float) return {Syntax::Unevaluated, token.position, "an integer beyond 64 bits"};
  node.real = std::copysign(digits.find("e-") == std::string::npos ? INFINITY : 0.0, negated ? -1.0 : 1.0);
  return node;
}

void append_string_literal(const Token& token, Node& string) {
  const std::string_view prefix = token.text.substr(0, token.text.find_first_of("'\""));
  std::string_view body = token.text.substr(prefix.size());
  const size_t quote = body.size() >= 6 && body[1] == body[0] && body[2] == body[0] ? 3 : 1;
  body = body.substr(quote, body.size() - 2 * quote);
  if (prefix.find_first_of("fF") != std::string_view::npos) string.kind = Syntax::FormatString;
  const bool raw = prefix.find_first_of("rR") != std::string_view::npos;

  constexpr std::string_view kEscapes = "ntr\\'\"";
  constexpr std::string_view kMeanings = "\n\t\r\\'\"";
  for (size_t index = 0; index < body.size(); ++index) {
    const bool escaped = !raw && body[index] == '\\' && index + 1 < body.size();
    const size_t escape = escaped ? kEscapes.find(body[index + 1]) : std::string_view::npos;
    string.text += escape == std::string_view::npos ? body[index] : kMeanings[escape];
    if (escape != std::string_view::npos) ++index;
  }
}

}  // namespace fusestep::python
