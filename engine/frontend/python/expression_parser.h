#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/frontend/python/syntax.h"
#include "engine/frontend/python/tokenizer.h"

namespace fusestep::python {

/// The half of the parser that walks the tokens and reads expressions, by recursive descent.
class ExpressionParser {
 protected:
  explicit ExpressionParser(std::string_view text) : tokens_(tokenize(text)) {}

  /// Counts one level of recursion for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(ExpressionParser& parser);
    ~Nesting() { --*depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    int* depth_;
  };

  [[nodiscard]] const Token& peek(size_t ahead = 0) const;
  [[nodiscard]] bool at(std::string_view symbol) const { return peek().text == symbol; }
  [[nodiscard]] bool at_expression() const;
  [[nodiscard]] Error expected(std::string_view what, std::string hint = {}) const;
  const Token& take();
  bool accept(std::string_view symbol);
  void expect(std::string_view symbol);

  static void adopt(Node& parent, Node child);

  template <typename... Children>
  static Node make(Syntax kind, SourcePosition position, std::string_view text, Children... children) {
    Node node{kind, position, std::string(text)};
    (adopt(node, std::move(children)), ...);
    return node;
  }

  /// Throws unless `node` can be assigned to.
  static void check_target(const Node& node);

  Node name();
  Node expression();

  /// One expression, or a Tuple of several without brackets.
  Node expressions();

  /// The same, but stopping before `in`.
  Node targets();

  /// These read up to and including the closing symbol.
  Node parameters(std::string_view closer);
  void arguments(Node& call);

  size_t next_ = 0;
  bool saw_yield_ = false;

 private:
  Node item();
  Node target();
  Node sequence(Node (ExpressionParser::*element)());
  Node lambda();
  Node logical(std::string_view word);
  Node negation();
  Node comparison();
  std::string comparison_operator();
  Node binary(int level);
  Node unary();
  Node postfix();
  Node index();
  Node atom();
  Node braced_item();
  Node display(Syntax kind, std::string_view closer);
  Node comprehension(Node collection);

  std::vector<Token> tokens_;
  int depth_ = 0;
};

}  // namespace fusestep::python
