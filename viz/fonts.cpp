#include "viz/fonts.h"

// The assembler includes a file in no time, where the compiler would take seconds over an array of its bytes.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FUSESTEP_EMBED_FONT(name, file)                                                               \
  asm(".pushsection .rodata\n" #name "_begin:\n.incbin \"" FUSESTEP_FONT_FOLDER "/" file "\"\n" #name \
      "_end:\n.popsection");                                                                          \
  extern "C" __attribute__((visibility("hidden"))) const unsigned char name##_begin[], name##_end[]
// NOLINTEND(bugprone-macro-parentheses)

FUSESTEP_EMBED_FONT(text_font, "Ubuntu-R.ttf");
FUSESTEP_EMBED_FONT(text_bold_font, "Ubuntu-M.ttf");
FUSESTEP_EMBED_FONT(code_font, "SourceCodePro-Regular.ttf");
FUSESTEP_EMBED_FONT(code_bold_font, "SourceCodePro-Semibold.ttf");
FUSESTEP_EMBED_FONT(symbol_font, "DejaVuSans.ttf");

namespace fusestep::viz {

std::span<const unsigned char> font_file(Font font) {
  switch (font) {
    case Font::Text: return {text_font_begin, text_font_end};
    case Font::TextBold: return {text_bold_font_begin, text_bold_font_end};
    case Font::Code: return {code_font_begin, code_font_end};
    case Font::CodeBold: return {code_bold_font_begin, code_bold_font_end};
    case Font::Symbols: break;
  }
  return {symbol_font_begin, symbol_font_end};
}

}  // namespace fusestep::viz
