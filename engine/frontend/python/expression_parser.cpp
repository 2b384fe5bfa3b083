#include "engine/frontend/python/expression_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/frontend/python/literals.h"
#include "engine/support/containers.h"

namespace fusestep::python {
namespace {

constexpr int kMaxNesting = 200;
constexpr int kMaxHeight = 500;
constexpr size_t kLongestName = 256;

/// How tightly a binary operator binds, from 1; 0 for any other token.
int level_of(std::string_view symbol) {
  constexpr auto kLevels = std::to_array<std::pair<std::string_view, int>>({{"|", 1},
                                                                            {"^", 2},
                                                                            {"&", 3},
                                                                            {"<<", 4},
                                                                            {">>", 4},
                                                                            {"+", 5},
                                                                            {"-", 5},
                                                                            {"*", 6},
                                                                            {"/", 6},
                                                                            {"//", 6},
                                                                            {"%", 6},
                                                                            {"@", 6}});
  for (const auto& [text, level] : kLevels) {
    if (text == symbol) return level;
  }
  return 0;
}

std::string described(const Token& token) {
  switch (token.kind) {
    case TokenKind::Newline: return "the end of the line";
    case TokenKind::Indent: return "an indented line";
    case TokenKind::Dedent: return "the end of the block";
    case TokenKind::End: return "the end of the script";
    case TokenKind::String: return "a string";
    default: return fmt::format("'{:.40}'", token.text);
  }
}

Error too_deep(SourcePosition position) {
  return bad_input("this is nested too deeply", position, "break it up into several statements");
}

}  // namespace

ExpressionParser::Nesting::Nesting(ExpressionParser& parser) : depth_(&parser.depth_) {
  if (++*depth_ > kMaxNesting) throw too_deep(parser.peek().position);
}

const Token& ExpressionParser::peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

bool ExpressionParser::at_expression() const {
  constexpr auto kStarters = std::to_array<std::string_view>(
      {"(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "None", "True", "False", "yield"});
  const TokenKind kind = peek().kind;
  return kind == TokenKind::Name || kind == TokenKind::Number || kind == TokenKind::String ||
         contains(kStarters, peek().text);
}

Error ExpressionParser::expected(std::string_view what, std::string hint) const {
  if (hint.empty()) hint = "a script must be valid Python";
  return bad_input(fmt::format("syntax error: expected {}, but found {}", what, described(peek())),
                   peek().position, std::move(hint));
}

const Token& ExpressionParser::take() {
  const Token& token = peek();
  ++next_;
  return token;
}

bool ExpressionParser::accept(std::string_view symbol) {
  if (!at(symbol)) return false;
  ++next_;
  return true;
}

void ExpressionParser::expect(std::string_view symbol) {
  if (accept(symbol)) return;
  const bool closes = symbol == ")" || symbol == "]" || symbol == "}";
  throw expected(fmt::format("'{}'", symbol), closes ? "is a comma or a bracket missing before this?" : "");
}

void ExpressionParser::adopt(Node& parent, Node child) {
  parent.height = std::max(parent.height, child.height + 1);
  if (parent.height > kMaxHeight) throw too_deep(parent.position);
  parent.children.push_back(std::move(child));
}

void ExpressionParser::check_target(const Node& node) {
  if (node.kind == Syntax::Tuple || node.kind == Syntax::List || node.kind == Syntax::Star) {
    std::ranges::for_each(node.children, check_target);
  } else if (node.kind != Syntax::Name && node.kind != Syntax::Attribute && node.kind != Syntax::Subscript) {
    throw bad_input("syntax error: this cannot be assigned to", node.position,
                    "assign to a name, an attribute, an item or a tuple of them");
  }
}

Node ExpressionParser::name() {
  if (peek().kind != TokenKind::Name) throw expected("a name");
  if (peek().text.size() > kLongestName)
    throw expected(fmt::format("a name of at most {} bytes", kLongestName));
  const Token& token = take();
  return make(Syntax::Name, token.position, token.text);
}

Node ExpressionParser::expression() {
  const Nesting nesting(*this);
  const SourcePosition position = peek().position;
  if (at("lambda")) return lambda();
  if (accept("yield")) {
    saw_yield_ = true;
    if (accept("from") || at_expression()) expressions();
    return make(Syntax::Unevaluated, position, "a generator");
  }
  if (peek(1).text == ":=") {
    Node variable = name();
    take();
    return make(Syntax::Walrus, position, "", std::move(variable), expression());
  }
  Node value = logical("or");
  if (!accept("if")) return value;
  Node condition = logical("or");
  expect("else");
  return make(Syntax::Conditional, position, "", std::move(condition), std::move(value), expression());
}

Node ExpressionParser::item() {
  const SourcePosition position = peek().position;
  return accept("*") ? make(Syntax::Star, position, "", binary(1)) : expression();
}

Node ExpressionParser::target() {
  Node node = at("*") ? item() : binary(1);
  check_target(node);
  return node;
}

Node ExpressionParser::sequence(Node (ExpressionParser::*element)()) {
  Node tuple = make(Syntax::Tuple, peek().position, "");
  Node first = (this->*element)();
  if (!at(",")) return first;
  adopt(tuple, std::move(first));
  while (accept(",") && (at_expression() || at(":"))) adopt(tuple, (this->*element)());
  return tuple;
}

Node ExpressionParser::expressions() { return sequence(&ExpressionParser::item); }
Node ExpressionParser::targets() { return sequence(&ExpressionParser::target); }

Node ExpressionParser::parameters(std::string_view closer) {
  Node list = make(Syntax::Block, peek().position, "");
  while (!at(closer)) {
    if (!accept("/")) {
      const Syntax kind = accept("*") ? Syntax::Star : accept("**") ? Syntax::DoubleStar : Syntax::Parameter;
      Node parameter = kind == Syntax::Star && at(",") ? Node{} : name();
      parameter.kind = kind;
      Node annotation = closer != ":" && accept(":") ? expression() : Node{};
      adopt(parameter, accept("=") ? expression() : Node{});
      adopt(parameter, std::move(annotation));
      adopt(list, std::move(parameter));
    }
    if (!accept(",")) break;
  }
  expect(closer);
  return list;
}

void ExpressionParser::arguments(Node& call) {
  bool after_keyword = false;
  while (!at(")")) {
    const SourcePosition position = peek().position;
    if (accept("**")) {
      adopt(call, make(Syntax::DoubleStar, position, "", expression()));
    } else if (peek(1).text == "=") {
      const Node keyword = name();
      take();
      adopt(call, make(Syntax::Keyword, position, keyword.text, expression()));
      after_keyword = true;
    } else if (after_keyword && !at("*")) {
      throw expected("a keyword argument", "positional arguments come before keyword arguments");
    } else {
      Node value = item();
      adopt(call,
            at("for") ? comprehension(make(Syntax::List, position, "", std::move(value))) : std::move(value));
    }
    if (!accept(",")) break;
  }
  expect(")");
}

Node ExpressionParser::lambda() {
  const SourcePosition position = take().position;
  Node list = parameters(":");
  Node body = make(Syntax::Block, position, "", make(Syntax::Return, position, "", expression()));
  return make(Syntax::Lambda, position, "lambda", std::move(list), std::move(body), Node{Syntax::Block});
}

Node ExpressionParser::logical(std::string_view word) {
  const SourcePosition position = peek().position;
  const auto operand = [&] { return word == "or" ? logical("and") : negation(); };
  Node left = operand();
  while (accept(word)) left = make(Syntax::Logical, position, word, std::move(left), operand());
  return left;
}

Node ExpressionParser::negation() {
  const SourcePosition position = peek().position;
  if (!accept("not")) return comparison();
  const Nesting nesting(*this);
  return make(Syntax::Unary, position, "not", negation());
}

std::string ExpressionParser::comparison_operator() {
  constexpr auto kPlain = std::to_array<std::string_view>({"<", ">", "<=", ">=", "==", "!=", "in"});
  if (contains(kPlain, peek().text)) return std::string(take().text);
  if (accept("is")) return accept("not") ? "is not" : "is";
  if (!accept("not")) return "";
  expect("in");
  return "not in";
}

Node ExpressionParser::comparison() {
  const SourcePosition position = peek().position;
  Node first = binary(1);
  std::string symbol = comparison_operator();
  if (symbol.empty()) return first;
  Node chain = make(Syntax::Compare, position, "", std::move(first));
  for (; !symbol.empty(); symbol = comparison_operator()) {
    adopt(chain, make(Syntax::Unary, position, symbol, binary(1)));
  }
  return chain;
}

Node ExpressionParser::binary(int level) {
  const SourcePosition position = peek().position;
  Node left = unary();
  while (level_of(peek().text) >= level) {
    const std::string_view symbol = take().text;
    left = make(Syntax::Binary, position, symbol, std::move(left), binary(level_of(symbol) + 1));
  }
  return left;
}

Node ExpressionParser::unary() {
  const SourcePosition position = peek().position;
  if (at("-") && peek(1).kind == TokenKind::Number && peek(2).text != "**") {
    take();
    Node literal = number_literal(take(), true);
    literal.position = position;
    return literal;
  }
  if (at("-") || at("+") || at("~")) {
    const Nesting nesting(*this);
    const std::string_view symbol = take().text;
    return make(Syntax::Unary, position, symbol, unary());
  }
  Node base = postfix();
  if (!accept("**")) return base;
  const Nesting nesting(*this);
  return make(Syntax::Binary, position, "**", std::move(base), unary());
}

Node ExpressionParser::postfix() {
  const SourcePosition position = peek().position;
  Node value = atom();
  while (true) {
    if (accept(".")) {
      if (at("global"))
        throw expected("a name", "'global' is a keyword: write getattr(MemoryType, \"global\")");
      value = make(Syntax::Attribute, position, "", std::move(value), name());
    } else if (accept("(")) {
      value = make(Syntax::Call, position, "", std::move(value));
      arguments(value);
    } else if (accept("[")) {
      value = make(Syntax::Subscript, position, "", std::move(value), sequence(&ExpressionParser::index));
      expect("]");
    } else {
      return value;
    }
  }
}

Node ExpressionParser::index() {
  const SourcePosition position = peek().position;
  Node start = at(":") ? Node{} : item();
  if (!accept(":")) return start;
  Node stop = at_expression() ? expression() : Node{};
  Node step = accept(":") && at_expression() ? expression() : Node{};
  return make(Syntax::Slice, position, "", std::move(start), std::move(stop), std::move(step));
}

Node ExpressionParser::atom() {
  const Token& token = peek();
  if (token.kind == TokenKind::Name) return name();
  if (token.kind == TokenKind::Number) return number_literal(take(), false);
  if (token.kind == TokenKind::String) {
    Node string = make(Syntax::String, token.position, "");
    while (peek().kind == TokenKind::String) append_string_literal(take(), string);
    return string;
  }
  if (at("None") || at("True") || at("False") || at("...")) {
    return make(Syntax::Constant, token.position, take().text);
  }
  if (at("(")) return display(Syntax::Tuple, ")");
  if (at("[")) return display(Syntax::List, "]");
  if (at("{")) return display(Syntax::Dict, "}");
  throw expected("a value");
}

Node ExpressionParser::braced_item() {
  const SourcePosition position = peek().position;
  if (accept("**")) return make(Syntax::DoubleStar, position, "", binary(1));
  Node key = item();
  if (!accept(":")) return key;
  return make(Syntax::Pair, position, "", std::move(key), expression());
}

Node ExpressionParser::display(Syntax kind, std::string_view closer) {
  const Nesting nesting(*this);
  Node collection = make(kind, take().position, "");
  bool has_comma = false;
  while (!at(closer)) {
    Node entry = kind == Syntax::Dict ? braced_item() : item();
    if (kind == Syntax::Dict) {
      const bool is_pair = entry.kind == Syntax::Pair || entry.kind == Syntax::DoubleStar;
      if (collection.children.empty() && !is_pair) collection.kind = Syntax::Set;
      if (is_pair != (collection.kind == Syntax::Dict)) throw expected("only pairs or only single values");
    }
    adopt(collection, std::move(entry));
    if (!accept(",")) break;
    has_comma = true;
  }
  const bool single = !has_comma && collection.children.size() == 1;
  if (single && at("for")) collection = comprehension(std::move(collection));
  expect(closer);
  if (single && collection.kind == Syntax::Tuple) return std::move(collection.children[0]);
  return collection;
}

Node ExpressionParser::comprehension(Node collection) {
  const SourcePosition position = collection.position;
  Node node = make(Syntax::Comprehension, position, "", std::move(collection));
  while (at("for") || at("if")) {
    if (length(node.children) > kMaxNesting) throw too_deep(position);
    if (accept("if")) {
      adopt(node, make(Syntax::If, position, "", logical("or")));
      continue;
    }
    take();
    Node variable = targets();
    expect("in");
    adopt(node, make(Syntax::For, position, "", std::move(variable), logical("or")));
  }
  return node;
}

}  // namespace fusestep::python
