#include "engine/data/json_text.h"

#include <fmt/format.h>

#include <cmath>

namespace fusestep {
namespace {

/// The length of the UTF-8 sequence that `text` starts with, or 0 if it is not valid.
size_t sequence_length(std::string_view text) {
  const auto byte = [&](size_t index) {
    return index < text.size() ? static_cast<unsigned char>(text[index]) : 0;
  };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte rules out overlong forms, surrogates and what lies beyond U+10FFFF.
  const int least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < least || byte(1) > most) return 0;
  for (size_t index = 2; index < length; ++index) {
    if ((byte(index) & 0xc0) != 0x80) return 0;
  }
  return length;
}

}  // namespace

JsonText::JsonText(double value) : text_(fmt::to_string(value)) {
  if (!std::isfinite(value)) *this = std::isnan(value) ? "nan" : text_;
}

JsonText::JsonText(Number value) {
  std::visit([this](auto number) { *this = number; }, value);
}

JsonText::JsonText(std::string_view value) : text_("\"") {
  while (!value.empty()) {
    const size_t length = sequence_length(value);
    const char first = value.front();
    if (length == 0) {
      text_ += "\\ufffd";
    } else if (first == '"' || first == '\\' || first == '\n') {
      text_ += {'\\', first == '\n' ? 'n' : first};
    } else if (static_cast<unsigned char>(first) < ' ') {
      text_ += fmt::format("\\u{:04x}", static_cast<int>(first));
    } else {
      text_ += value.substr(0, length);
    }
    value.remove_prefix(std::max<size_t>(length, 1));
  }
  text_ += '"';
}

JsonText JsonText::object(std::initializer_list<Member> members) {
  JsonText result;
  result.text_ = "{}";
  for (const auto& [key, value] : members) result.set(key, value);
  return result;
}

JsonText JsonText::array() {
  JsonText result;
  result.text_ = "[]";
  return result;
}

void JsonText::set(std::string_view key, const JsonText& value) {
  append(JsonText(key).text_ + ": " + value.text_);
}

void JsonText::push(const JsonText& value) { append(value.text_); }

void JsonText::append(std::string_view entry) {
  const char closing = text_.back();
  text_.pop_back();
  if (text_.size() > 1) text_ += ", ";
  text_ += entry;
  text_ += closing;
}

std::string JsonText::document() const {
  std::string lines;
  int depth = 0;
  bool quoted = false;
  for (size_t index = 0; index < text_.size(); ++index) {
    const char each = text_[index];
    if (quoted) {
      lines += each;
      if (each == '\\') lines += text_[++index];
      quoted = each != '"';
      continue;
    }
    const char before = index > 0 ? text_[index - 1] : ' ';
    const bool starts_member = depth == 1 && each == ' ' && before == ',';
    const bool starts_row = depth == 2 && each == '{' && (before == '[' || text_[index - 2] == ',');
    if (starts_row && before == ' ') lines.pop_back();
    if (starts_member) lines += '\n';
    if (starts_row) lines += "\n  ";
    lines += each;
    quoted = each == '"';
    if (each == '{' || each == '[') ++depth;
    if (each == '}' || each == ']') --depth;
  }
  return lines + '\n';
}

}  // namespace fusestep
