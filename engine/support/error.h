#pragma once

#include <cstdint>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fusestep {

/// A place in a text. Both count from 1; line 0 is nowhere.
struct SourcePosition {
  int line = 0;
  int column = 0;

  [[nodiscard]] bool known() const { return line > 0; }
  friend bool operator==(SourcePosition, SourcePosition) = default;
};

/// Whose problem an error is. The values are the program's exit codes.
enum class ErrorKind : std::uint8_t { BadInput = 2, Unsupported = 3, Fault = 4 };

/// Stages throw this; the pipeline catches it and keeps it beside the results of the earlier stages.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind error_kind, const std::string& cause, SourcePosition where = {}, std::string advice = {})
      : std::runtime_error(cause), kind(error_kind), position(where), hint(std::move(advice)) {}

  ErrorKind kind;
  SourcePosition position;
  std::string hint;  ///< A way out, if there is one.
  std::string file;  ///< Empty for the script itself.
};

Error bad_input(const std::string& cause, SourcePosition position = {}, std::string hint = {});
Error unsupported(const std::string& cause, SourcePosition position = {}, std::string hint = {});
Error fault(const std::string& cause, std::string hint = {});

/// Throws a fault that names the broken invariant. Never for anything that a user can cause.
void ensure(bool holds, std::string_view invariant,
            std::source_location where = std::source_location::current());

/// `FILE:LINE:COLUMN: error: cause`, the source line with a caret, and the hint. `path` and `text` are the
/// script's; an error in another file is shown without a source line.
std::string describe(const Error& error, std::string_view path, std::string_view text);

/// Line `number` of `text` without its line end; empty if there is none.
std::string_view source_line(std::string_view text, int number);

}  // namespace fusestep
