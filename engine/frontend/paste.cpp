#include "engine/frontend/paste.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "engine/frontend/fusion_marks.h"
#include "engine/support/containers.h"
#include "engine/support/text.h"

namespace fusestep {
namespace {

constexpr std::string_view kSpace = " \t\r";

struct Line {
  size_t margin = 0;      ///< The width of the prefix and the indentation.
  std::string_view rest;  ///< What follows them.
  bool has_prefix = false;
  bool in_docstring = false;
};

/// The length of a leading `E`, `>` or `[rank0]:`.
size_t prefix_length(std::string_view text, bool after_e) {
  if (text.starts_with('>')) return 1;
  if (text.starts_with("[rank") && text.substr(0, 16).find("]:") != std::string_view::npos)
    return text.find("]:") + 2;
  const bool stands_alone = text.size() == 1 || (text.size() > 1 && contains(kSpace, text[1]));
  const size_t next = text.find_first_not_of(kSpace, 1);
  const bool is_assigned = next != std::string_view::npos && text[next] == '=';
  return !after_e && text.starts_with('E') && stands_alone && !is_assigned ? 1 : 0;
}

Line without_prefix(std::string_view text) {
  Line line{0, text};
  bool after_e = false;
  while (true) {
    const size_t indent = std::min(line.rest.find_first_not_of(kSpace), line.rest.size());
    line.rest.remove_prefix(indent);
    const size_t prefix = prefix_length(line.rest, after_e);
    after_e = after_e || line.rest.starts_with('E');
    line.rest.remove_prefix(prefix);
    line.margin += indent + prefix;
    if (prefix == 0) return line;
    line.has_prefix = true;
  }
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool is_fence(const Line& line) { return line.rest.starts_with("```") || line.rest.starts_with("~~~"); }

/// What follows a script whose fence is not closed.
bool is_log(const Line& line) {
  return is_fence(line) ||
         starts_with_any(line.rest, {"Traceback (", "Exception raised from", "frame #", "File \"",
                                     "RuntimeError:", "During handling"}) ||
         (!line.in_docstring && starts_with_any(line.rest, {"====", "----", "____"}));
}

/// There, a rule only underlines a heading.
void mark_docstrings(std::vector<Line>& lines) {
  bool inside = false;
  for (Line& line : lines) {
    line.in_docstring = inside;
    if (is_log(line)) inside = false;
    for (size_t at = line.rest.find(R"(""")"); at != std::string_view::npos;
         at = line.rest.find(R"(""")", at + 3))
      inside = !inside;
  }
}

bool opens_script(const Line& line) {
  return starts_with_any(line.rest, {"import ", "def ", "class ", "with Fusion"}) ||
         (line.rest.starts_with("from ") && line.rest.find(" import ") != std::string_view::npos);
}

bool defines_fusion(const Line& line) { return has_fusion_call(line.rest); }

bool defines_tensor(const Line& line) {
  return defines_fusion(line) && line.rest.find(".add_output(") == std::string_view::npos;
}

using LineIterator = std::vector<Line>::iterator;

/// The length of the prompt of Python or IPython that starts the line, or 0.
size_t prompt_length(std::string_view text) {
  const size_t indent = std::min(text.find_first_not_of(kSpace), text.size());
  const std::string_view rest = text.substr(indent);
  size_t width = 0;
  if (rest.starts_with(">>>") || rest.starts_with("...")) width = rest.starts_with("...:") ? 4 : 3;
  if (const size_t close = rest.find_first_not_of("0123456789", 4);
      rest.starts_with("In [") && close != std::string_view::npos && rest.substr(close).starts_with("]:"))
    width = close + 2;
  if (width == 0 || (width < rest.size() && !contains(kSpace, rest[width]))) return 0;
  return std::min(indent + width + 1, text.size());
}

/// What was typed in an interactive session, without the answers.
std::optional<std::string> typed_lines(const std::vector<std::string_view>& lines) {
  const auto first = std::ranges::find_if(
      lines, [](std::string_view line) { return prompt_length(line) > 0 && defines_fusion({0, line}); });
  if (first == lines.end()) return std::nullopt;
  std::string script;
  for (const std::string_view line : lines) {
    if (const size_t width = prompt_length(line))
      script.append(prompt_length(*first), ' ').append(line.substr(width));
    script += '\n';
  }
  return script;
}

/// Whether a line that would start a statement is rather a sentence, or an item of a list.
bool is_prose(std::string_view text) {
  constexpr std::array kStatements = {"import", "from",  "def",    "class", "with",   "for",     "while",
                                      "if",     "elif",  "else",   "try",   "except", "finally", "assert",
                                      "del",    "raise", "global", "pass",  "async",  "return"};
  const auto word = [](std::string_view rest) {
    return rest.substr(0, std::ranges::find_if_not(rest, is_identifier_character) - rest.begin());
  };
  const std::string_view first = word(text);
  if (first.empty()) return !starts_with_any(text, {"#", "@", "(", "[", ")", "]", "\"", "'"});
  if (contains(kStatements, first)) return false;
  const std::string_view after = text.substr(first.size());
  if (after.starts_with(' ') && !word(after.substr(1)).empty()) return true;
  const bool is_attribute = after.starts_with('.') && !word(after.substr(1)).empty();
  return !is_attribute && text.find_first_of("=([") == std::string_view::npos;
}

/// Which lines are prose: only those that are no deeper than `margin`, outside brackets and strings.
std::vector<bool> prose_lines(LineIterator first, LineIterator last, size_t margin) {
  std::vector<bool> prose;
  int brackets = 0;
  bool in_string = false;
  for (const Line& line : std::ranges::subrange(first, last)) {
    prose.push_back(!line.rest.empty() && line.margin <= margin && brackets <= 0 && !in_string &&
                    is_prose(line.rest));
    for (size_t at = 0; at < line.rest.size() && !prose.back(); ++at) {
      const std::string_view rest = line.rest.substr(at);
      if (starts_with_any(rest, {R"(""")", "'''"})) in_string = !in_string;
      if (in_string) continue;
      if (rest[0] == '#') break;
      brackets +=
          int{contains(std::string_view("([{"), rest[0])} - int{contains(std::string_view(")]}"), rest[0])};
    }
  }
  return prose;
}

/// Empties the prose that ends the text or is a paragraph of its own. Any other is more likely a typing error
/// in the script, which must be reported. Returns whether there was some.
bool drop_prose(LineIterator first, LineIterator last) {
  const std::vector<bool> prose = prose_lines(first, last, first->margin);
  const int count = length(prose);
  bool dropped = false;
  for (int start = 1, end = 0; start < count; start = std::max(start + 1, end)) {
    if (!prose[start]) continue;
    for (end = start; end < count && (prose[end] || first[end].rest.empty());) ++end;
    const bool is_paragraph = end < count && first[start - 1].rest.empty() && first[end - 1].rest.empty() &&
                              first[end].margin <= first->margin;
    if (end < count && !is_paragraph) continue;
    std::fill(first + start, first + end, Line{});
    dropped = true;
  }
  return dropped;
}

bool executes(const Line& line) {
  return line.rest.find("execute(") != std::string_view::npos ||
         line.rest.find("validate(") != std::string_view::npos;
}

bool sets_inputs(const Line& line) { return line.rest.starts_with("inputs ="); }

using Lines = std::ranges::subrange<LineIterator>;

/// The code of each fenced block, up to any log in it. `from` is outside a block.
std::vector<Lines> fenced_code(LineIterator from, LineIterator end) {
  std::vector<Lines> blocks;
  for (auto opening = std::find_if(from, end, is_fence); opening != end;) {
    const auto closing = std::find_if(opening + 1, end, is_fence);
    const Lines block(opening + 1, std::find_if(opening + 1, closing, is_log));
    if (!block.empty() && !contains(prose_lines(block.begin(), block.end(), opening->margin), true))
      blocks.push_back(block);
    opening = closing == end ? end : std::find_if(closing + 1, end, is_fence);
  }
  return blocks;
}

/// A report may go on in later blocks, up to one that gives the inputs. Empties the lines between them, and
/// returns the end of that block; or `fence`, which closes the first, if there is no such block.
LineIterator join_later_blocks(LineIterator fence, LineIterator end) {
  if (fence == end || !is_fence(*fence)) return fence;
  std::vector<Lines> blocks = fenced_code(fence + 1, end);
  const auto has = [](auto test) { return [test](Lines block) { return std::ranges::any_of(block, test); }; };
  blocks.erase(std::ranges::find_if(blocks, has(defines_fusion)), blocks.end());
  auto last = std::ranges::find_if(blocks, has(executes));
  if (last == blocks.end()) last = std::ranges::find_if(blocks, has(sets_inputs));
  if (last == blocks.end()) return fence;
  for (const Lines block : std::ranges::subrange(blocks.begin(), last + 1)) {
    std::fill(fence, block.begin(), Line{});
    fence = block.end();
  }
  return fence;
}

/// The same for inputs that come before the block that starts at `first`. Returns the new start.
LineIterator join_earlier_inputs(LineIterator begin, LineIterator first) {
  for (const Lines block : fenced_code(begin, first - 1) | std::views::reverse) {
    if (std::ranges::none_of(block, sets_inputs) || std::ranges::any_of(block, defines_fusion)) continue;
    std::fill(block.end(), first, Line{});
    return block.begin();
  }
  return first;
}

/// The length of what a job runner puts before a line: `2025-03-01T12:00:00.123Z`, or the `3:` of `srun -l`.
size_t stamp_length(std::string_view line) {
  const size_t start = std::min(line.find_first_not_of(' '), line.size());
  const size_t end = std::min(line.find_first_not_of("0123456789-:.TZ", start), line.size());
  const std::string_view stamp = line.substr(start, end - start);
  const bool is_stamp = stamp.size() > 1 && stamp[0] >= '0' && stamp[0] <= '9' &&
                        (stamp.ends_with(':') || stamp.ends_with('Z'));
  return is_stamp ? end : 0;
}

/// Drops colour codes, and blanks the stamps if the definition has them.
std::string without_log_marks(std::string_view text) {
  std::string plain;
  for (size_t at = text.find("\033["); at != std::string_view::npos; at = text.find("\033[")) {
    plain += text.substr(0, at);
    text.remove_prefix(std::min(text.find_first_not_of("0123456789;", at + 2), text.size() - 1) + 1);
  }
  plain += text;
  const std::vector<std::string_view> lines = split_lines(plain);
  const auto is_stamped = [](std::string_view line) {
    return has_fusion_call(line) && stamp_length(line) > 0;
  };
  if (std::ranges::none_of(lines, is_stamped)) return plain;
  for (const std::string_view line : lines)
    std::fill_n(plain.begin() + (line.data() - plain.data()), stamp_length(line), ' ');
  return plain;
}

}  // namespace

std::optional<std::string> script_in_paste(std::string_view text) {
  const std::string plain = without_log_marks(text);
  const std::vector<std::string_view> whole_lines = split_lines(plain);
  if (std::optional<std::string> typed = typed_lines(whole_lines)) return typed;
  std::vector<Line> lines(whole_lines.size());
  std::ranges::transform(whole_lines, lines.begin(), without_prefix);
  mark_docstrings(lines);

  // A traceback may quote the definition too, so one that follows a fence is preferred. So is the start of a
  // definition to a quote of its end.
  auto anchor = std::find_if(std::ranges::find_if(lines, is_fence), lines.end(), defines_tensor);
  if (anchor == lines.end())
    anchor = std::find_if(std::ranges::find_if(lines, is_fence), lines.end(), defines_fusion);
  if (anchor == lines.end()) anchor = std::ranges::find_if(lines, defines_fusion);
  if (anchor == lines.end()) return std::nullopt;
  const auto after_log = std::find_if(std::reverse_iterator(anchor), lines.rend(), is_log).base();
  const bool fenced = after_log != lines.begin() && is_fence(after_log[-1]);
  auto first = fenced ? after_log : std::find_if(after_log, anchor, opens_script);
  auto last = std::find_if(anchor, lines.end(), [&](const Line& line) {
    return is_log(line) || (!line.rest.empty() && anchor->has_prefix && !line.has_prefix);
  });
  if (fenced && std::none_of(first, last, executes)) last = join_later_blocks(last, lines.end());
  if (fenced && std::none_of(first, last, sets_inputs)) first = join_earlier_inputs(lines.begin(), first);

  // Code that comes before the first import may be the script's own, unless the text is clearly a report.
  const auto is_text = [](const Line& line) { return !line.rest.empty() && !line.rest.starts_with('#'); };
  const auto before = std::find_if(std::reverse_iterator(first), lines.rend(), is_text);
  const bool follows_prose = before != lines.rend() && is_prose(before->rest);
  const bool is_report =
      fenced || follows_prose || plain != text ||
      std::ranges::any_of(lines, [](const Line& line) { return is_log(line) || line.has_prefix; });
  const bool had_prose = !fenced && first != last && drop_prose(first, last);
  if (!is_report && (!had_prose || before != lines.rend())) return std::nullopt;

  std::string script(first - lines.begin(), '\n');
  for (auto line = first; line != last; ++line) script.append(line->margin, ' ').append(line->rest) += '\n';
  return script;
}

SourcePosition definition_left_out(std::string_view text, std::string_view script) {
  const std::vector<std::string_view> all = split_lines(text);
  const std::vector<std::string_view> kept = split_lines(script);
  for (int index = 0; index < length(all); ++index) {
    if (defines_tensor({0, all[index]}) && (index >= length(kept) || kept[index].empty()))
      return {index + 1, 1};
  }
  return {};
}

SourcePosition first_execution(std::string_view text) {
  for (int number = 1; const std::string_view line : split_lines(text)) {
    if (line.substr(0, line.find('#')).find(".execute(") != std::string_view::npos) return {number, 1};
    ++number;
  }
  return {};
}

}  // namespace fusestep
