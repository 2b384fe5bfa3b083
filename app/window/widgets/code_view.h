#pragma once

#include <map>
#include <optional>
#include <string>

#include "app/window/context.h"
#include "app/window/listing.h"

namespace fusestep::window {

/// Read-only source text with colours and line numbers. Long lines wrap. Lines count from 1.
struct CodeView {
  Listing listing;
  std::map<int, Colour> lit;  ///< By line.
  std::string lit_name;       ///< Is marked wherever it occurs.

  /// The next drawing scrolls until this line is at the top, and then until that one is in sight.
  int top_line = 0;
  int reveal_line = 0;

  Listing fitted;  ///< This and `rows` are the listing as it is shown in `columns`.
  std::vector<CodeRow> rows;
  int columns = 0;
  int top_row = 0;

  void show(Listing lines) { *this = {std::move(lines)}; }
};

struct CodeClick {
  int line = 0;
  std::string name;  ///< If the click was on one.
};

/// Fills the room that is left.
std::optional<CodeClick> draw_code(const Context& context, CodeView& view);

}  // namespace fusestep::window
