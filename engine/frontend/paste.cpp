#include "engine/frontend/paste.h"

#include <algorithm>
#include <array>
#include <vector>

#include "engine/support/containers.h"

namespace fusestep {
namespace {

constexpr std::string_view kSpace = " \t\r";

struct Line {
  size_t margin = 0;      ///< The width of the prefix and the indentation.
  std::string_view rest;  ///< What follows them.
  bool has_prefix = false;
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

bool is_fence(const Line& line) { return line.rest.starts_with("```"); }

/// What follows a script whose fence is not closed.
bool is_log(const Line& line) {
  return is_fence(line) ||
         starts_with_any(line.rest, {"Traceback (", "Exception raised from", "frame #", "File \"",
                                     "RuntimeError:", "During handling", "====", "----", "____"});
}

bool opens_script(const Line& line) {
  return starts_with_any(line.rest, {"import ", "def ", "class ", "with Fusion"}) ||
         (line.rest.starts_with("from ") && line.rest.find(" import ") != std::string_view::npos);
}

bool defines_fusion(const Line& line) {
  return std::ranges::any_of(
      std::array{".define_tensor(", ".from_pytorch(", ".add_output("},
      [&](const char* call) { return line.rest.find(call) != std::string_view::npos; });
}

}  // namespace

std::optional<std::string> script_in_paste(std::string_view text) {
  std::vector<Line> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    lines.push_back(without_prefix(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  if (std::ranges::none_of(lines, [](const Line& line) { return is_log(line) || line.has_prefix; }))
    return std::nullopt;

  // A traceback may quote the definition too, so one that follows a fence is preferred.
  auto anchor = std::find_if(std::ranges::find_if(lines, is_fence), lines.end(), defines_fusion);
  if (anchor == lines.end()) anchor = std::ranges::find_if(lines, defines_fusion);
  if (anchor == lines.end()) return std::nullopt;
  const auto after_log = std::find_if(std::reverse_iterator(anchor), lines.rend(), is_log).base();
  const bool fenced = after_log != lines.begin() && is_fence(after_log[-1]);
  const auto first = fenced ? after_log : std::find_if(after_log, anchor, opens_script);
  const auto last = std::find_if(anchor, lines.end(), [&](const Line& line) {
    return is_log(line) || (!line.rest.empty() && anchor->has_prefix && !line.has_prefix);
  });

  std::string script(first - lines.begin(), '\n');
  for (auto line = first; line != last; ++line) script.append(line->margin, ' ').append(line->rest) += '\n';
  return script;
}

}  // namespace fusestep
