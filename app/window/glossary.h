#pragma once

#include <span>
#include <string_view>

namespace fusestep::window {

/// A word of the field, in lower case, and what it means.
struct Term {
  std::string_view word;
  std::string_view meaning;
};

/// In alphabetical order.
std::span<const Term> glossary();

/// Empty for a word that the glossary lacks. Case does not matter, and `-`, `_` and a space are alike.
std::string_view explain(std::string_view term);

/// The term's meaning, as the tooltip of the last item.
void term_tip(std::string_view term);

/// Whether `text` holds `words`, in that same loose sense.
bool mentions(std::string_view text, std::string_view words);

}  // namespace fusestep::window
