#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/pipeline/document.h"
#include "engine/pipeline/run_json.h"

/// What the commands share in printing.
namespace fusestep::cli {

/// Prints an error to standard error and returns its exit code. `path` and `text` are of the file that it may
/// quote. With `json`, standard output gets one object that holds the error.
int report_error(const Error& error, std::string_view path, std::string_view text, bool json);

/// `FILE:LINE:COLUMN: note: text`, on standard error.
void print_note(const Document& document, const Note& note);

/// Throws the compilation's error unless the stage that a command shows is `complete`. If it is, a later
/// stage's error is only a note.
void require_stage(const Document& document, bool complete);

enum class Tone : std::uint8_t { Strong, Faint, Good, Bad };

/// In colour if standard output is a terminal and NO_COLOR is not set.
std::string styled(std::string_view text, Tone tone);

}  // namespace fusestep::cli
