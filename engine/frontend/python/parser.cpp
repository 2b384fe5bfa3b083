#include "engine/frontend/python/parser.h"

#include <fmt/format.h>

#include <utility>

#include "engine/frontend/python/expression_parser.h"

namespace fusestep::python {
namespace {

class Parser : ExpressionParser {
 public:
  explicit Parser(std::string_view text) : ExpressionParser(text) {}

  Node module() {
    Node body = make(Syntax::Block, {1, 1}, "");
    while (peek().kind != TokenKind::End) statement(body);
    return body;
  }

 private:
  bool accept_kind(TokenKind kind) {
    if (peek().kind != kind) return false;
    take();
    return true;
  }

  /// From the colon on.
  Node block() {
    const Nesting nesting(*this);
    expect(":");
    Node body = make(Syntax::Block, peek().position, "");
    if (!accept_kind(TokenKind::Newline)) {
      simple_statements(body);
      return body;
    }
    if (!accept_kind(TokenKind::Indent))
      throw expected("an indented block", "indent the body, or write 'pass'");
    while (!accept_kind(TokenKind::Dedent)) statement(body);
    return body;
  }

  Node body_of(Syntax definition) {
    const bool outer = std::exchange(in_class_, definition == Syntax::Class);
    Node body = block();
    in_class_ = outer;
    return body;
  }

  Node block_after(std::string_view word) { return accept(word) ? block() : Node{Syntax::Block}; }

  void statement(Node& body) {
    const SourcePosition position = peek().position;
    if (peek().kind == TokenKind::Indent) throw expected("a statement", "line it up with the line before");
    if (at("async") || at_match()) {
      throw unsupported(fmt::format("Python's '{}' statement is not supported", peek().text), position);
    }
    if (at("@") || at("def") || at("class")) {
      adopt(body, definition());
    } else if (accept("if")) {
      adopt(body, if_statement(position));
    } else if (at("for") || at("while")) {
      adopt(body, loop());
    } else if (accept("with")) {
      adopt(body, with_statement(position, accept_bracket_around_managers()));
    } else if (accept("try")) {
      adopt(body, try_statement(position));
    } else {
      simple_statements(body);
    }
  }

  /// `match` is a keyword only at the start of a line that ends in a colon.
  [[nodiscard]] bool at_match() const {
    if (!at("match")) return false;
    size_t last = 0;
    while (peek(last + 1).kind != TokenKind::Newline) ++last;
    return peek(last).text == ":";
  }

  Node definition() {
    Node decorators = make(Syntax::Block, peek().position, "");
    while (accept("@")) {
      adopt(decorators, expression());
      if (!accept_kind(TokenKind::Newline)) throw expected("the end of the line");
    }
    const SourcePosition position = peek().position;
    if (accept("class")) {
      const Node title = name();
      Node bases = make(Syntax::Block, position, "");
      if (accept("(")) arguments(bases);
      return make(Syntax::Class, position, title.text, std::move(bases), body_of(Syntax::Class),
                  std::move(decorators));
    }
    expect("def");
    Node title = name();
    expect("(");
    Node list = parameters(")");
    if (accept("->")) expression();
    const bool outer_yields = std::exchange(saw_yield_, false);
    Node body = body_of(Syntax::Def);
    if (std::exchange(saw_yield_, outer_yields)) {
      return make(Syntax::Assign, position, "", std::move(title),
                  make(Syntax::Unevaluated, position, "a generator"));
    }
    return make(Syntax::Def, position, title.text, std::move(list), std::move(body), std::move(decorators));
  }

  Node if_statement(SourcePosition position) {
    const Nesting nesting(*this);
    Node node = make(Syntax::If, position, "", expression());
    adopt(node, block());
    const SourcePosition next = peek().position;
    adopt(node, accept("elif") ? make(Syntax::Block, next, "", if_statement(next)) : block_after("else"));
    return node;
  }

  Node loop() {
    const Token& word = take();
    Node node = make(word.text == "for" ? Syntax::For : Syntax::While, word.position, "");
    if (node.kind == Syntax::For) {
      adopt(node, targets());
      expect("in");
    }
    adopt(node, expressions());
    adopt(node, block());
    adopt(node, block_after("else"));
    return node;
  }

  bool accept_bracket_around_managers() {
    if (!at("(")) return false;
    size_t ahead = 1;
    for (int open = 1; open > 0; ++ahead)
      open += peek(ahead).text == "(" ? 1 : peek(ahead).text == ")" ? -1 : 0;
    return peek(ahead).text == ":" && accept("(");
  }

  /// Several managers become nested statements.
  Node with_statement(SourcePosition position, bool bracketed) {
    const Nesting nesting(*this);
    Node node = make(Syntax::With, position, "", expression());
    adopt(node, accept("as") ? expression() : Node{});
    if (node[1].present()) check_target(node[1]);
    if (accept(",") && !at(")")) {
      adopt(node, make(Syntax::Block, position, "", with_statement(position, bracketed)));
      return node;
    }
    if (bracketed) expect(")");
    adopt(node, block());
    return node;
  }

  Node try_statement(SourcePosition position) {
    Node node = make(Syntax::Try, position, "", block());
    if (!at("except") && !at("finally")) throw expected("'except' or 'finally'");
    Node handlers = make(Syntax::Block, position, "");
    while (accept("except")) {
      if (!at(":")) expressions();
      std::string variable = accept("as") ? name().text : "";
      adopt(handlers, block());
      handlers.children.back().text = std::move(variable);
    }
    adopt(node, std::move(handlers));
    adopt(node, block_after("else"));
    adopt(node, block_after("finally"));
    return node;
  }

  void simple_statements(Node& body) {
    do {
      simple_statement(body);
    } while (accept(";") && peek().kind != TokenKind::Newline);
    if (!accept_kind(TokenKind::Newline)) throw expected("the end of the line");
  }

  void simple_statement(Node& body) {
    const SourcePosition position = peek().position;
    if (accept("pass")) return;
    if (at("break") || at("continue")) {
      adopt(body, make(take().text == "break" ? Syntax::Break : Syntax::Continue, position, ""));
    } else if (accept("return")) {
      adopt(body, make(Syntax::Return, position, "", at_expression() ? expressions() : Node{}));
    } else if (accept("raise")) {
      if (at_expression()) expression();
      if (accept("from")) expression();
      adopt(body, make(Syntax::Raise, position, ""));
    } else if (accept("assert")) {
      // The condition may execute the fusion. Whether it holds is of no interest.
      adopt(body, make(Syntax::Tuple, position, "", expression()));
      if (accept(",")) expression();
    } else if (accept("del")) {
      adopt(body, make(Syntax::Delete, position, "", targets()));
    } else if (at("global") || at("nonlocal")) {
      Node node = make(Syntax::Outer, position, take().text);
      do adopt(node, name());
      while (accept(","));
      adopt(body, std::move(node));
    } else if (accept("import")) {
      import_modules(body);
    } else if (accept("from")) {
      import_members(body);
    } else {
      assignment(body);
    }
  }

  std::string dotted_name() {
    std::string path = name().text;
    while (accept(".")) path += "." + name().text;
    return path;
  }

  void import_modules(Node& body) {
    do {
      const SourcePosition position = peek().position;
      std::string path = dotted_name();
      if (!at("as")) path.resize(std::min(path.size(), path.find('.')));
      Node variable = accept("as") ? name() : make(Syntax::Name, position, path);
      adopt(body, make(Syntax::Import, position, path, std::move(variable), Node{}));
    } while (accept(","));
  }

  void import_members(Node& body) {
    std::string path;
    while (at(".") || at("...")) path += take().text;
    if (path.empty() || !at("import")) path += dotted_name();
    expect("import");
    const bool bracketed = accept("(");
    do {
      const SourcePosition position = peek().position;
      Node member = accept("*") ? make(Syntax::Name, position, "*") : name();
      Node variable = accept("as") ? name() : member;
      adopt(body, make(Syntax::Import, position, path, std::move(variable), std::move(member)));
    } while (accept(",") && !at(")"));
    if (bracketed) expect(")");
  }

  void assignment(Node& body) {
    Node node = make(Syntax::Assign, peek().position, "");
    Node value = expressions();
    if (accept(":")) {
      check_target(value);
      const Node annotation = expression();
      if (in_class_ && value.kind == Syntax::Name && !mentions(annotation, {"ClassVar"}))
        adopt(body, make(Syntax::Field, node.position, value.text));
      if (!at("=")) return;
    }
    const std::string_view symbol = peek().text;
    if (peek().kind == TokenKind::Operator && symbol.size() > 1 && symbol.ends_with('=') && symbol != ":=") {
      take();
      check_target(value);
      adopt(body, make(Syntax::Augmented, node.position, symbol.substr(0, symbol.size() - 1),
                       std::move(value), expressions()));
      return;
    }
    while (accept("=")) {
      check_target(value);
      adopt(node, std::exchange(value, expressions()));
    }
    const bool assigns = !node.children.empty();
    adopt(assigns ? node : body, std::move(value));
    if (assigns) adopt(body, std::move(node));
  }

  bool in_class_ = false;
};

}  // namespace

Node parse(std::string_view text) { return Parser(text).module(); }

}  // namespace fusestep::python
