#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/pipeline/compile.h"

namespace fusestep::viz {

/// A word, a number or one other character.
struct Token {
  std::string text;
  bool changed = false;  ///< The other side does not have it.
};

struct Difference {
  std::vector<Token> before;
  std::vector<Token> after;
};

/// Marks all but a longest common subsequence of the tokens.
Difference difference(std::string_view before, std::string_view after);

/// What one step of the passes made of a tensor.
struct RewriteView {
  int step = 0;
  std::string tensor;
  Difference op;
  Difference shape;  ///< Empty if the passes did not get far enough to know it.
};

/// One for each step that has a rewrite, in order.
std::vector<RewriteView> rewrites_of(const Compilation& compilation);

/// The place of the last one up to `step`, or else of the first.
int rewrite_at(const std::vector<RewriteView>& rewrites, int step);

}  // namespace fusestep::viz
