#include "engine/ir/scalar.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

#include "engine/support/error.h"

namespace fusestep {

struct Scalar::Node {
  Symbol symbol;
  const Elementwise* function = nullptr;
  std::vector<Scalar> operands;
  DataType operand_type = DataType::Int;
  int tree_size = 1;
};

namespace {

// Scalars are walked as trees, so a bound on a tree's size bounds both time and recursion.
constexpr int kLargestTree = 4000;

bool is_int(const Scalar& scalar, std::int64_t value) {
  return scalar.type() == DataType::Int && scalar.integer() == value;
}

Scalar call_on_sizes(const Elementwise& function, const Scalar& left, const Scalar& right) {
  if (left.is_constant() && right.is_constant()) {
    const std::array values = {left.value(), right.value()};
    return Scalar::constant(apply(function, values, DataType::Int, DataType::Int), DataType::Int);
  }
  return Scalar::call(function, {left, right}, DataType::Int, DataType::Int);
}

/// `right` is 0 for a function of one operand.
bool overflows(std::string_view function, std::int64_t left, std::int64_t right) {
  std::int64_t result = 1;
  if (function == "mul") return __builtin_mul_overflow(left, right, &result);
  if (function == "add") return __builtin_add_overflow(left, right, &result);
  if (function == "sub") return __builtin_sub_overflow(left, right, &result);
  if (function == "bitwise_left_shift")
    return left != 0 && right > 0 && (right >= 64 || (left << right) >> right != left);
  if (function == "pow") {
    for (std::int64_t factors = 0; factors < std::min<std::int64_t>(right, 64); ++factors) {
      if (__builtin_mul_overflow(result, left, &result)) return true;
    }
    return false;
  }
  return left == std::numeric_limits<std::int64_t>::min() &&
         (function == "neg" || function == "abs" ||
          (right == -1 && (function == "div" || function == "ceilDiv")));
}

void refuse_overflow(const Elementwise& function, std::int64_t left, std::int64_t right) {
  if (overflows(function.name, left, right))
    throw bad_input(fmt::format("a size overflows 64 bits: {}({}, {})", function.name, left, right));
}

}  // namespace

Scalar Scalar::constant(Number value, DataType type) {
  Scalar scalar;
  scalar.bits_ =
      std::visit([](auto held) { return std::bit_cast<std::int64_t>(held); }, convert(value, type));
  scalar.type_ = type;
  return scalar;
}

Scalar Scalar::symbol(Symbol symbol, DataType type) {
  Scalar scalar;
  scalar.node_ = std::make_shared<const Node>(Node{.symbol = std::move(symbol)});
  scalar.type_ = type;
  return scalar;
}

Scalar Scalar::call(const Elementwise& function, std::vector<Scalar> operands, DataType operand_type,
                    DataType result_type) {
  Node node{.function = &function, .operands = std::move(operands), .operand_type = operand_type};
  if (std::ranges::all_of(node.operands, &Scalar::is_constant)) {
    std::vector<Number> constants;
    constants.reserve(node.operands.size());
    for (const Scalar& operand : node.operands) constants.push_back(operand.value());
    // What overflows stays an expression, since it is not yet known whether it is a size.
    if (operand_type != DataType::Int || constants.size() > 2 ||
        !overflows(function.name, as_integer(constants.front()),
                   constants.size() == 2 ? as_integer(constants[1]) : 0))
      return constant(apply(function, constants, operand_type, result_type), result_type);
  }
  for (const Scalar& operand : node.operands) node.tree_size += operand.node_ ? operand.node_->tree_size : 1;
  if (node.tree_size > kLargestTree) {
    throw bad_input(
        fmt::format("a scalar expression has more than {} terms, which is the limit", kLargestTree));
  }
  Scalar scalar;
  scalar.node_ = std::make_shared<const Node>(std::move(node));
  scalar.type_ = result_type;
  return scalar;
}

Number Scalar::value() const {
  return is_constant() && is_floating(type_) ? Number(std::bit_cast<double>(bits_)) : Number(bits_);
}

std::optional<std::int64_t> Scalar::integer() const {
  if (!is_constant() || is_floating(type_)) return std::nullopt;
  return bits_;
}

const Symbol* Scalar::as_symbol() const {
  return node_ && node_->function == nullptr ? &node_->symbol : nullptr;
}
const Elementwise* Scalar::function() const { return node_ ? node_->function : nullptr; }
DataType Scalar::operand_type() const { return node_ ? node_->operand_type : type_; }

std::span<const Scalar> Scalar::operands() const {
  return node_ ? std::span<const Scalar>(node_->operands) : std::span<const Scalar>();
}

std::strong_ordering operator<=>(const Scalar& left, const Scalar& right) {
  if (left.node_ == right.node_ && left.type_ == right.type_) {
    if (left.node_) return std::strong_ordering::equal;
    if (left.type_ == DataType::Int) return left.bits_ <=> right.bits_;
  }
  const auto outline = [](const Scalar& each) {
    return std::pair(each.node_ ? each.node_->tree_size : 0, each.type_);
  };
  if (const auto order = outline(left) <=> outline(right); order != 0) return order;
  if (left.is_constant()) {
    if (!is_floating(left.type_)) return left.bits_ <=> right.bits_;
    return std::strong_order(as_double(left.value()), as_double(right.value()));
  }
  const auto key = [](const Scalar::Node& node) {
    const std::string_view name = node.function != nullptr ? node.function->name : "";
    return std::tuple(name, node.operand_type, node.symbol.kind, node.symbol.owner, node.symbol.index);
  };
  if (const auto order = key(*left.node_) <=> key(*right.node_); order != 0) return order;
  return left.node_->operands <=> right.node_->operands;
}

Scalar operator+(const Scalar& left, const Scalar& right) {
  static const Elementwise& add = elementwise("add");
  if (is_int(left, 0) || is_int(right, 0)) return is_int(left, 0) ? right : left;
  refuse_overflow(add, left.integer().value_or(0), right.integer().value_or(0));
  return call_on_sizes(add, left, right);
}

Scalar operator-(const Scalar& left, const Scalar& right) {
  static const Elementwise& sub = elementwise("sub");
  if (left == right) return 0;
  if (left.is_constant() && right.is_constant())
    refuse_overflow(sub, left.integer().value_or(0), right.integer().value_or(0));
  return is_int(right, 0) ? left : call_on_sizes(sub, left, right);
}

Scalar operator*(const Scalar& left, const Scalar& right) {
  static const Elementwise& mul = elementwise("mul");
  if (is_int(left, 0) || is_int(right, 0)) return 0;
  if (is_int(left, 1) || is_int(right, 1)) return is_int(left, 1) ? right : left;
  refuse_overflow(mul, left.integer().value_or(0), right.integer().value_or(0));
  return call_on_sizes(mul, left, right);
}

Scalar operator/(const Scalar& left, const Scalar& right) {
  static const Elementwise& div = elementwise("div");
  return is_int(right, 1) ? left : call_on_sizes(div, left, right);
}

Scalar operator%(const Scalar& left, const Scalar& right) {
  static const Elementwise& mod = elementwise("mod");
  return is_int(right, 1) ? 0 : call_on_sizes(mod, left, right);
}

Scalar ceil_div(const Scalar& left, const Scalar& right) {
  static const Elementwise& ceiling = elementwise("ceilDiv");
  return is_int(right, 1) || is_int(left, 1) ? left : call_on_sizes(ceiling, left, right);
}

Scalar maximum(const Scalar& left, const Scalar& right) {
  return left == right ? left : call_on_sizes(elementwise("maximum"), left, right);
}

Scalar minimum(const Scalar& left, const Scalar& right) {
  return left == right ? left : call_on_sizes(elementwise("minimum"), left, right);
}

Scalar product(std::span<const Scalar> factors) {
  Scalar result = 1;
  for (const Scalar& factor : factors) result = result * factor;
  return result;
}

Scalar compare(const Scalar& left, std::string_view relation, const Scalar& right) {
  return Scalar::call(elementwise(relation), {left, right}, DataType::Int, DataType::Bool);
}

Scalar select(const Scalar& condition, const Scalar& if_true, const Scalar& if_false) {
  if (const auto known = condition.integer()) return *known != 0 ? if_true : if_false;
  return Scalar::call(elementwise("where"), {condition, if_true, if_false}, if_true.type(), if_true.type());
}

Scalar cast(const Scalar& scalar, DataType type) {
  return scalar.type() == type ? scalar : Scalar::call(elementwise("cast"), {scalar}, scalar.type(), type);
}

Number evaluate(const Scalar& scalar, Overflow overflow,
                const std::function<Number(const Symbol&)>& value_of) {
  if (scalar.is_constant()) return scalar.value();
  if (const Symbol* symbol = scalar.as_symbol()) return convert(value_of(*symbol), scalar.type());
  std::array<Number, 3> values;
  size_t count = 0;
  for (const Scalar& operand : scalar.operands()) values.at(count++) = evaluate(operand, overflow, value_of);
  if (overflow == Overflow::Refused && scalar.operand_type() == DataType::Int && count <= 2)
    refuse_overflow(*scalar.function(), as_integer(values[0]), count == 2 ? as_integer(values[1]) : 0);
  return apply(*scalar.function(), std::span(values).first(count), scalar.operand_type(), scalar.type());
}

Scalar substitute(const Scalar& scalar, const std::function<Scalar(const Scalar&)>& replacement) {
  if (scalar.is_constant()) return scalar;
  if (scalar.as_symbol() != nullptr) return replacement(scalar);
  std::vector<Scalar> operands;
  for (const Scalar& operand : scalar.operands()) operands.push_back(substitute(operand, replacement));
  return Scalar::call(*scalar.function(), std::move(operands), scalar.operand_type(), scalar.type());
}

namespace {

std::string symbol_text(const Symbol& symbol) {
  using enum Symbol::Kind;
  std::string owner = symbol.owner_name.empty() ? fmt::format("#{}", symbol.owner) : symbol.owner_name;
  switch (symbol.kind) {
    case Argument: return owner;
    case Size:
    case TensorSize: return fmt::format("{}.size[{}]", owner, symbol.index);
    case Stride: return fmt::format("{}.stride[{}]", owner, symbol.index);
    case Offset: return owner + ".offset";
    case Element:
    case TensorElement: break;
  }
  return fmt::format("{}[{}]", owner, symbol.index);
}

struct Infix {
  std::string_view function;
  std::string_view sign;
  int precedence;
};

constexpr Infix kInfixes[] = {{"mul", "*", 3}, {"div", "/", 3}, {"mod", "%", 3}, {"add", "+", 2},
                              {"sub", "-", 2}, {"eq", "==", 1}, {"ne", "!=", 1}, {"lt", "<", 1},
                              {"le", "<=", 1}, {"gt", ">", 1},  {"ge", ">=", 1}};

std::string text_within(const Scalar& scalar, int precedence) {
  if (const Symbol* symbol = scalar.as_symbol()) return symbol_text(*symbol);
  if (scalar.is_constant()) {
    if (scalar.type() == DataType::Int) return fmt::format_int(as_integer(scalar.value())).str();
    if (scalar.type() == DataType::Bool) return scalar.integer() == 1 ? "true" : "false";
    if (scalar.type() == DataType::Float)
      return fmt::format("{}", static_cast<float>(as_double(scalar.value())));
    return std::visit([](auto value) { return fmt::format("{}", value); }, scalar.value());
  }
  const std::string_view name = scalar.function()->name;
  const auto* infix = std::ranges::find(kInfixes, name, &Infix::function);
  if (infix != std::end(kInfixes)) {
    const std::string text =
        fmt::format("{} {} {}", text_within(scalar.operands()[0], infix->precedence), infix->sign,
                    text_within(scalar.operands()[1], infix->precedence + 1));
    return infix->precedence < precedence ? "(" + text + ")" : text;
  }
  std::vector<std::string> operands;
  for (const Scalar& operand : scalar.operands()) operands.push_back(text_within(operand, 0));
  return fmt::format("{}({})", name == "cast" ? name_of(scalar.type()) : name, fmt::join(operands, ", "));
}

}  // namespace

std::string to_string(const Scalar& scalar) { return text_within(scalar, 0); }

}  // namespace fusestep
