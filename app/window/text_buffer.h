#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fusestep::window {

struct TextPlace {
  int line = 1;     ///< From 1.
  size_t byte = 0;  ///< In that line.

  friend auto operator<=>(TextPlace, TextPlace) = default;
};

enum class Motion : std::uint8_t { Left, Right, WordLeft, WordRight, LineStart, LineEnd, TextStart, TextEnd };

/// A text, a caret, and the edits so far. What lies between the anchor and the caret is selected. Neither is
/// ever inside a UTF-8 character or a `\r\n`.
class TextBuffer {
 public:
  TextBuffer() = default;
  explicit TextBuffer(std::string text) { now_.text = std::move(text); }

  [[nodiscard]] const std::string& text() const { return now_.text; }
  [[nodiscard]] TextPlace caret() const { return place_of(now_.caret); }

  /// Where the selection starts and ends.
  [[nodiscard]] std::pair<TextPlace, TextPlace> range() const { return {place_of(low()), place_of(high())}; }
  [[nodiscard]] std::string selected() const { return now_.text.substr(low(), high() - low()); }

  /// `extend` leaves the anchor where it is. A place that does not exist stands for the nearest that does.
  void move_to(TextPlace place, bool extend = false);
  void move(Motion motion, bool extend = false);
  void select_word();
  void select_lines(int from, int to);
  void select_all();

  /// These replace the selection. Without one, `erase` takes what the motion would pass over.
  void insert(std::string_view text);
  void erase(Motion motion);

  /// Keeps the indentation, and adds `unit` to it after a line that opens a block.
  void break_line(int unit);

  /// Moves the selected lines right by so many spaces, or left if that is negative.
  void indent(int spaces);

  /// Takes another text as one edit, and keeps the caret at its line.
  void replace(std::string text);

  /// A run of typing, up to a space, is one edit.
  void undo() { travel(past_, future_); }
  void redo() { travel(future_, past_); }

 private:
  struct State {
    std::string text;
    size_t caret = 0;
    size_t anchor = 0;
  };

  [[nodiscard]] size_t low() const { return std::min(now_.caret, now_.anchor); }
  [[nodiscard]] size_t high() const { return std::max(now_.caret, now_.anchor); }
  [[nodiscard]] TextPlace place_of(size_t offset) const;
  [[nodiscard]] size_t offset_of(TextPlace place) const;
  [[nodiscard]] size_t target(Motion motion) const;
  void put_caret(size_t offset, bool extend);
  void remember();
  void travel(std::vector<State>& from, std::vector<State>& to);

  State now_;
  std::vector<State> past_;
  std::vector<State> future_;
  bool is_typing_ = false;
};

}  // namespace fusestep::window
