#include "engine/support/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace fusestep {

Error bad_input(const std::string& cause, SourcePosition position, std::string hint) {
  return {ErrorKind::BadInput, cause, position, std::move(hint)};
}

Error unsupported(const std::string& cause, SourcePosition position, std::string hint) {
  return {ErrorKind::Unsupported, cause, position, std::move(hint)};
}

Error fault(const std::string& cause, std::string hint) {
  return {ErrorKind::Fault, cause, {}, std::move(hint)};
}

void ensure(bool holds, std::string_view invariant, std::source_location where) {
  if (holds) return;
  std::string_view file = where.file_name();
  file.remove_prefix(file.rfind('/') + 1);
  throw fault(fmt::format("internal error at {}:{}: expected that {}", file, where.line(), invariant),
              "this is a bug in fusestep; please report it with the script");
}

std::string_view source_line(std::string_view text, int number) {
  if (number < 1) return {};
  for (int line = 1; line < number; ++line) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  text = text.substr(0, text.find('\n'));
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

namespace {

/// The line, cut to a window around the column, and a caret under that column.
std::string quote(std::string_view line, int column) {
  constexpr size_t kWidest = 160;
  size_t caret = std::min(static_cast<size_t>(std::max(column, 1) - 1), line.size());
  const size_t skipped = caret > kWidest ? caret - kWidest / 2 : 0;
  std::string shown(line.substr(skipped, kWidest));
  caret -= skipped;
  std::ranges::replace_if(shown, [](unsigned char each) { return each < ' '; }, ' ');
  return fmt::format("  {}\n  {}^\n", shown, std::string(caret, ' '));
}

}  // namespace

std::string describe(const Error& error, std::string_view path, std::string_view text) {
  std::string place = error.file.empty() ? std::string(path) : error.file;
  if (place.empty()) place = "fusestep";
  if (error.position.known()) {
    place += fmt::format(":{}:{}", error.position.line, std::max(error.position.column, 1));
  }
  std::string report = fmt::format("{}: error: {}\n", place, error.what());
  const std::string_view line = source_line(text, error.position.line);
  if ((error.file.empty() || error.file == path) && !line.empty())
    report += quote(line, error.position.column);
  if (!error.hint.empty()) report += fmt::format("hint: {}\n", error.hint);
  return report;
}

}  // namespace fusestep
