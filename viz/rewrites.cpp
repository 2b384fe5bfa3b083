#include "viz/rewrites.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cctype>

#include "engine/support/containers.h"
#include "viz/sizes.h"
#include "viz/text.h"

namespace fusestep::viz {
namespace {

/// Bounds the table of common lengths.
constexpr int kLongestText = 600;

/// The steps of dynamic-to-static. All other rewrites are concretisation's.
constexpr std::array<std::string_view, 3> kFoldingActions = {"fold", "make static", "rewrite"};

bool in_word(unsigned char character) {
  return std::isalnum(character) != 0 || character == '_' || character == '.' || character >= 0x80;
}

std::vector<Token> changed_tokens(std::string_view text) {
  std::vector<Token> tokens;
  for (const char character : elide(printable(text), kLongestText)) {
    if (tokens.empty() || !in_word(character) || !in_word(tokens.back().text.back()))
      tokens.push_back({"", true});
    tokens.back().text += character;
  }
  return tokens;
}

std::string symbolic_type_text(const Graph& graph, TensorId tensor) {
  std::vector<std::string> sizes;
  for (const Scalar& size : shape_of(graph, tensor)) sizes.push_back(to_string(size));
  return fmt::format("{} [{}]", name_of(graph[tensor].type), fmt::join(sizes, ", "));
}

Difference shape_change(const Compilation& compilation, const Step& step) {
  const TensorId tensor = step.subjects.empty() ? TensorId{} : step.subjects[0].origin;
  if (!tensor.valid() || !compilation.folded) return {};
  const std::string folded = symbolic_type_text(*compilation.folded, tensor);
  if (contains(kFoldingActions, step.action))
    return difference(symbolic_type_text(compilation.script->graph, tensor), folded);
  if (!compilation.concrete) return {};
  return difference(folded,
                    type_text(*compilation.concrete, compilation.concrete_ids[tensor], compilation.bindings));
}

/// What two different ops have in common, they have by chance.
Difference op_change(const Rewrite& rewrite) {
  Difference whole{changed_tokens(rewrite.before), changed_tokens(rewrite.after)};
  const bool same_op =
      !whole.before.empty() && !whole.after.empty() && whole.before[0].text == whole.after[0].text;
  return same_op ? difference(rewrite.before, rewrite.after) : whole;
}

}  // namespace

Difference difference(std::string_view before, std::string_view after) {
  Difference marked{changed_tokens(before), changed_tokens(after)};
  const int rows = length(marked.before);
  const int columns = length(marked.after);
  const auto same = [&](int row, int column) { return marked.before[row].text == marked.after[column].text; };

  // How many tokens the two sides have in common from each pair of places on.
  std::vector<std::vector<int>> common(rows + 1, std::vector<int>(columns + 1));
  for (int row = rows - 1; row >= 0; --row) {
    for (int column = columns - 1; column >= 0; --column) {
      common[row][column] = same(row, column) ? common[row + 1][column + 1] + 1
                                              : std::max(common[row + 1][column], common[row][column + 1]);
    }
  }
  for (int row = 0, column = 0; row < rows && column < columns;) {
    if (same(row, column)) {
      marked.before[row++].changed = false;
      marked.after[column++].changed = false;
    } else if (common[row + 1][column] >= common[row][column + 1]) {
      ++row;
    } else {
      ++column;
    }
  }
  return marked;
}

std::vector<RewriteView> rewrites_of(const Compilation& compilation) {
  std::vector<RewriteView> rewrites;
  const std::vector<Step>& steps = compilation.trace.steps();
  for (int index = 0; index < length(steps); ++index) {
    const Step& step = steps[index];
    if (!step.rewrite) continue;
    rewrites.push_back({index, step.subjects.empty() ? "" : step.subjects[0].name, op_change(*step.rewrite),
                        shape_change(compilation, step)});
  }
  return rewrites;
}

int rewrite_at(const std::vector<RewriteView>& rewrites, int step) {
  const auto later = std::ranges::upper_bound(rewrites, step, {}, &RewriteView::step);
  return std::max(static_cast<int>(later - rewrites.begin()) - 1, 0);
}

}  // namespace fusestep::viz
