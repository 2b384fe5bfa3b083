#include "engine/nvrtc/line_info.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

namespace fusestep {
namespace {

using Place = std::array<int, 3>;  // File, line and column.
constexpr int kMainFile = 1;

std::string_view without_indent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

Place read_place(std::string_view text) {
  Place place = {};
  for (int& number : place) {
    text = without_indent(text);
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  }
  return place;
}

/// Reads `FILE LINE COLUMN[, function_name F, inlined_at FILE LINE COLUMN]`. The caller may itself be
/// inlined, and then an earlier directive has said where.
PtxOrigin read_loc(std::string_view operands, std::map<Place, int>& kernel_lines) {
  constexpr std::string_view kCaller = "inlined_at";
  const Place place = read_place(operands);
  const int own = place[0] == kMainFile ? place[1] : 0;
  const size_t caller_at = operands.find(kCaller);
  if (caller_at == std::string_view::npos) return {kernel_lines[place] = own};
  const Place caller = read_place(operands.substr(caller_at + kCaller.size()));
  const int line = kernel_lines.try_emplace(caller, caller[0] == kMainFile ? caller[1] : 0).first->second;
  return {kernel_lines[place] = line, own};
}

}  // namespace

std::vector<PtxOrigin> ptx_origins(std::string_view ptx) {
  std::vector<PtxOrigin> origins;
  std::map<Place, int> kernel_lines;
  PtxOrigin current;
  for (size_t start = 0; start < ptx.size();) {
    const size_t end = std::min(ptx.find('\n', start), ptx.size());
    const std::string_view raw = ptx.substr(start, end - start);
    const std::string_view line = without_indent(raw);
    if (line.starts_with(".loc\t") || line.starts_with(".loc "))
      current = read_loc(line.substr(4), kernel_lines);
    if (line.find(".entry") != std::string_view::npos || line.find(".func") != std::string_view::npos)
      current = {};
    const bool is_instruction =
        !line.starts_with('.') && !line.starts_with("//") && line.find(';') != std::string_view::npos;
    origins.push_back(is_instruction ? current : PtxOrigin{});
    start = end + 1;
  }
  return origins;
}

}  // namespace fusestep
