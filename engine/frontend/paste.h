#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/support/error.h"

namespace fusestep {

/// The script inside a paste: a log, a traceback, an interactive session, or a bug report with or without
/// markdown fences.
///
/// Lines around the script are emptied and prefixes such as pytest's `E` become spaces, so every position
/// is still one in `text`. Nothing if `text` does not look like a paste.
std::optional<std::string> script_in_paste(std::string_view text);

/// Where `text` defines a tensor on a line that its `script` leaves out, if it does.
SourcePosition definition_left_out(std::string_view text, std::string_view script);

/// The first line that seems to execute a fusion, if there is one.
SourcePosition first_execution(std::string_view text);

}  // namespace fusestep
