#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/error.h"

namespace fusestep::python {

/// The comments list a node's children. An optional child that is left out is `Absent`.
enum class Syntax : std::uint8_t {
  Absent,
  Block,  ///< Any number of statements, or of whatever its parent says.

  Name,           ///< `text`.
  Constant,       ///< `text`: None, True, False or "...".
  Integer,        ///< `integer`.
  Float,          ///< `real`.
  String,         ///< `text`, with escapes resolved.
  FormatString,   ///< `text`.
  Unevaluated,    ///< Valid Python that has no value here; `text` says what it is.
  Tuple,          ///< The items.
  List,           ///< The items.
  Set,            ///< The items.
  Dict,           ///< Pair or DoubleStar items.
  Pair,           ///< Key, value.
  Star,           ///< What is unpacked; or a parameter named `text`.
  DoubleStar,     ///< Likewise.
  Keyword,        ///< The value of the argument `text`.
  Parameter,      ///< Default (optional), annotation (optional); named `text`.
  Attribute,      ///< Owner, Name.
  Subscript,      ///< Owner, index.
  Slice,          ///< Start, stop, step: all optional.
  Call,           ///< Callee, then the arguments.
  Unary,          ///< The operand of `text`.
  Binary,         ///< The operands of `text`.
  Logical,        ///< The operands of `text`: "and" or "or".
  Compare,        ///< The first operand, then one Unary for each comparison of the chain.
  Conditional,    ///< Condition, value if true, value if false.
  Walrus,         ///< Name, value.
  Comprehension,  ///< A List, Set or Dict with one item, then For (target, source) and If (condition)
                  ///< clauses.
  Lambda,         ///< As Def.

  Assign,     ///< The targets, then the value.
  Augmented,  ///< Target, value; `text` is the operator without its "=".
  If,         ///< Condition, Block, Block.
  For,        ///< Target, source, Block, the Block after `else`.
  While,      ///< Condition, Block, the Block after `else`.
  With,       ///< Manager, target (optional), Block.
  Try,        ///< Block, a Block of handlers (Blocks whose `text` names the exception), `else`, `finally`.
  Def,        ///< A Block of parameters, the body, a Block of decorators; named `text`.
  Class,      ///< A Block of bases, the body, a Block of decorators; named `text`.
  Import,     ///< Name to bind, the member (optional) of the module `text`.
  Return,     ///< The value (optional).
  Raise,
  Break,
  Continue,
  Delete,  ///< The target.
  Field,   ///< `text`, which the body of a class annotates.
  Outer,   ///< Names; `text` is "global" or "nonlocal".
};

/// An expression or a statement. Any expression may stand as a statement.
struct Node {
  Syntax kind = Syntax::Absent;
  SourcePosition position;  ///< Of its first token.
  std::string text;
  std::vector<Node> children;
  std::int64_t integer = 0;
  double real = 0;
  int height = 0;  ///< The parser limits it, so that walking a tree cannot overflow the stack.

  const Node& operator[](size_t index) const { return children.at(index); }
  [[nodiscard]] bool present() const { return kind != Syntax::Absent; }
};

/// Whether any name or attribute under `node` is one of `names`.
inline bool mentions(const Node& node, std::initializer_list<std::string_view> names) {
  if (node.kind == Syntax::Name) return std::ranges::count(names, node.text) > 0;
  return std::ranges::any_of(node.children, [&](const Node& child) { return mentions(child, names); });
}

}  // namespace fusestep::python
