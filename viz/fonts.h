#pragma once

#include <span>

namespace fusestep::viz {

enum class Font { Text, TextBold, Code, CodeBold, Symbols };

/// The TrueType file, which is part of the binary so that no font has to be installed.
std::span<const unsigned char> font_file(Font font);

}  // namespace fusestep::viz
