#include "engine/frontend/dump/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "engine/frontend/limits.h"
#include "engine/support/containers.h"

namespace fusestep::dump {
namespace {

template <typename Test>
size_t span_of(std::string_view text, size_t from, Test test) {
  while (from < text.size() && test(text[from])) ++from;
  return from;
}

/// The length of `rblockIdx.x7` if a brace follows it, and otherwise 0.
size_t axis_head(std::string_view text) {
  if (text.empty() || !contains(std::string_view("irb?nsvg"), text[0])) return 0;
  const size_t number = span_of(text, 1, [](char letter) { return is_letter(letter) || letter == '.'; });
  const size_t end = span_of(text, number, is_digit);
  return number > 1 && end > number && text.substr(span_of(text, end, is_space)).starts_with('{') ? end : 0;
}

size_t tensor_head(std::string_view text) {
  return span_of(text, 0, [](char letter) {
    return is_word_part(letter) || letter == ':' || letter == '<' || letter == '>';
  });
}

}  // namespace

bool starts_tensor(std::string_view text) {
  if (text.size() < 3 || text[0] != 'T' || !is_digit(text[1])) return false;
  const std::string_view head = text.substr(0, tensor_head(text.substr(0, 64)));
  const std::string_view suffix = head.substr(span_of(head, 1, is_digit));
  const std::string_view list = text.substr(span_of(text, head.size(), is_space));
  if (!list.starts_with('[') || !(suffix.empty() || suffix[0] == '_')) return false;
  const std::string_view inside = list.substr(span_of(list, 1, is_space));
  if (axis_head(inside) > 0 || list.starts_with("[ 0 ]")) return true;
  return !suffix.empty() && (inside.starts_with(']') || inside.starts_with('0') || inside.size() < 24);
}

bool is_scalar_name(std::string_view word) {
  return word.size() > 1 && word[0] >= 'a' && word[0] <= 'z' && span_of(word, 1, is_digit) == word.size();
}

std::optional<DataType> type_spelled(std::string_view word) {
  using enum DataType;
  static const std::map<std::string_view, DataType> kTypes = {
      {"float", Float},          {"double", Double},     {"__half", Half},
      {"__bfloat", BFloat16},    {"bool", Bool},         {"int", Int32},
      {"int32_t", Int32},        {"int64_t", Int},       {"nvfuser_index_t", Int},
      {"__e4m3", Float8_e4m3fn}, {"__e5m2", Float8_e5m2}};
  const auto found = kTypes.find(word);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

bool is_type_name(std::string_view word) {
  return type_spelled(word) || word.starts_with("std::complex") ||
         (word.ends_with("_t") && (word.starts_with("int") || word.starts_with("uint")));
}

Reader::Reader(std::string_view text) : text_(text), line_starts_{0} {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n') line_starts_.push_back(at + 1);
  }
}

std::string_view Reader::rest() {
  offset = span_of(text_, offset, is_space);
  return text_.substr(offset);
}

SourcePosition Reader::position() {
  const size_t at = rest().empty() ? text_.find_last_not_of(" \t\r\n") + 1 : offset;
  const auto line = std::ranges::upper_bound(line_starts_, at);
  return {static_cast<int>(line - line_starts_.begin()), static_cast<int>(at - line[-1]) + 1};
}

bool Reader::take(std::string_view words) {
  const std::string_view text = rest();
  size_t at = 0;
  for (const char wanted : words) {
    if (wanted == ' ') {
      at = span_of(text, at, is_space);
    } else if (at < text.size() && text[at] == wanted) {
      ++at;
    } else {
      return false;
    }
  }
  offset += at;
  return true;
}

bool Reader::sees(std::string_view words) {
  const size_t before = offset;
  const bool found = take(words);
  offset = before;
  return found;
}

void Reader::expect(std::string_view words) {
  if (!take(words)) throw expected(fmt::format("'{}'", words));
}

Error Reader::expected(std::string_view what) {
  return bad_input(fmt::format("expected {}", what), position());
}

std::string_view Reader::next_word() {
  const std::string_view text = rest();
  if (text.empty() || is_digit(text[0])) return {};
  size_t end = span_of(text, 0, is_word_part);
  while (end > 0 && end + 2 < text.size()) {
    const size_t joint = text[end] == '.' ? 1 : text.substr(end, 2) == "::" ? 2 : 0;
    if (joint == 0 || !is_letter(text[end + joint])) break;
    end = span_of(text, end + joint, is_word_part);
  }
  return text.substr(0, text.substr(0, end) == "std::complex" ? tensor_head(text) : end);
}

std::string Reader::word() {
  const std::string_view found = next_word();
  if (found.empty()) throw expected("a name");
  offset += found.size();
  return std::string(found);
}

int Reader::integer() {
  const std::string_view text = rest();
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || value < 0 || value > 100'000'000) throw expected("a number");
  offset += static_cast<size_t>(end - text.data());
  return value;
}

void Reader::skip() {
  const std::string_view text = rest();
  offset += std::min(text.size(), std::max<size_t>(1, span_of(text, 0, is_word_part)));
}

std::string Reader::tensor() {
  if (!sees_tensor()) throw expected("a tensor");
  DumpTensor found{.position = position()};
  std::string_view head = rest().substr(0, tensor_head(rest()));
  offset += head.size();
  found.name = head.substr(0, head.find('_'));
  head.remove_prefix(std::min(found.name.size() + 1, head.size()));
  const std::string_view memory = head.substr(0, head.find('_'));
  if (contains(std::array{"g", "s", "l", "t", "sym"}, memory)) {
    found.memory = memory;
    head.remove_prefix(std::min(memory.size() + 1, head.size()));
  }
  found.type = head;
  expect("[");
  if (!take("0 ]")) found.loop = axes_until("]");
  marks(found);
  return tensors.emplace_back(std::move(found)).name;
}

void Reader::marks(DumpTensor& tensor) {
  while (true) {
    int ignored = 0;
    int* place = &ignored;
    if (take("ca_pos (")) {
      place = &tensor.compute_at;
    } else if (take("produce_pos (")) {
      place = &tensor.produce_position;
    } else if (!take("maybe_produce_pos (") && !take("compute_with (") && !take("( DeviceMesh")) {
      return;
    }
    const size_t length = rest().substr(0, 4096).find(')');
    if (length == std::string_view::npos) throw expected("')'");
    const size_t end = offset + length + 1;
    if (place != &ignored) *place = integer();
    offset = end;
  }
}

int Reader::axis() {
  const std::string_view head = rest().substr(0, axis_head(rest()));
  if (head.empty()) throw expected("an axis such as iS0{i0}");
  const size_t digits = head.find_first_of("0123456789");
  DumpAxis found{.kind = head[0], .parallel = std::string(head.substr(1, digits - 1))};
  offset += digits;
  found.number = integer();
  expect("{");
  found.extent = expression();
  while (take(":")) {
    if (!found.start) found.start = found.extent;
    found.extent = expression();
  }
  if (take("ex")) found.expanded = expression();
  expect("}");
  // With no space before them: `rfactor domain` may be the next line.
  while (contains(std::array{"rf", "_p", "_c"}, text_.substr(offset, 2))) offset += 2;
  // In mid-2022 an expanded broadcast showed only its full size.
  if (found.kind == 'b' && !found.expanded && found.extent.text != "1" && found.extent.operands.empty())
    found.expanded = std::exchange(found.extent, {});
  return axes.emplace_back(std::move(found)).number;
}

std::vector<int> Reader::axes_until(std::string_view close) {
  std::vector<int> numbers;
  while (!take(close)) {
    if (!numbers.empty() && !take(",")) throw expected(fmt::format("',' or '{}'", close));
    if (length(numbers) == kMostDimensionsRead)
      throw expected(fmt::format("at most {} axes", kMostDimensionsRead));
    numbers.push_back(axis());
  }
  return numbers;
}

std::string Reader::role() {
  for (const char* name : {"Avg", "Var", "Count"}) {
    if (take(fmt::format("( {} )", name))) return name;
  }
  return "";
}

DumpExpression Reader::primary() {
  using enum DumpExpression::Kind;
  const SourcePosition start = position();
  if (sees_tensor()) {
    DumpExpression found{Tensor, tensor(), {}, {}, start};
    role();
    return found;
  }
  if (axis_head(rest()) > 0) return {Name, fmt::format("axis {}", axis()), {}, {}, start};
  if (take("{")) return {List, "", arguments("}"), {}, start};
  if (take("(")) {
    const size_t inside = offset;
    if (is_type_name(next_word())) {
      std::string type = word();
      if (take(")")) return {Call, std::move(type), {unary()}, {}, start};
      offset = inside;
    }
    DumpExpression inner = expression();
    expect(")");
    return inner;
  }
  if (!rest().empty() && is_digit(rest()[0])) return number();
  if (next_word().empty()) throw expected("a tensor, a scalar or a number");
  std::string name = word();
  if (name.ends_with("_cast") && take("<")) {
    name += "<" + word() + ">";
    expect(">");
  }
  if (!is_scalar_name(name) && take("(")) return {Call, std::move(name), arguments(")"), {}, start};
  return {Name, std::move(name), {}, {}, start};
}

}  // namespace fusestep::dump
