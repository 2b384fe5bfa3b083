#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/ir/data_type.h"
#include "engine/ir/elementwise.h"

namespace fusestep {

/// A number that is not known until the inputs are.
struct Symbol {
  enum class Kind : std::uint8_t {
    Argument,       ///< Scalar input `owner`.
    Size,           ///< Size `index` of input `owner`.
    Stride,         ///< Stride `index` of input `owner`.
    Offset,         ///< The storage offset of input `owner`.
    Element,        ///< Element `index` of input `owner`, a shape tensor.
    TensorSize,     ///< Size `index` of the tensor with id `owner`. Concretisation settles it.
    TensorElement,  ///< Element `index` of the tensor with id `owner`. Concretisation settles it.
  };
  Kind kind = Kind::Argument;
  int owner = 0;
  int index = 0;
  std::string owner_name;  ///< For printing only.
};

/// An immutable expression that the host can evaluate: a constant, a symbol or an elementwise function of
/// scalars. Constants fold as it is built. Equal structure compares equal, and copies are cheap.
class Scalar {
 public:
  /// An Int constant.
  Scalar(std::int64_t value = 0) : bits_(value) {}  // NOLINT(*-explicit-*): sizes mix with literals.

  static Scalar constant(Number value, DataType type);
  static Scalar symbol(Symbol symbol, DataType type = DataType::Int);
  static Scalar call(const Elementwise& function, std::vector<Scalar> operands, DataType operand_type,
                     DataType result_type);

  [[nodiscard]] DataType type() const { return type_; }
  [[nodiscard]] bool is_constant() const { return node_ == nullptr; }

  /// The value of a constant.
  [[nodiscard]] Number value() const;

  /// The value, if this is a constant of an integer type or Bool.
  [[nodiscard]] std::optional<std::int64_t> integer() const;

  /// Null unless this is a symbol.
  [[nodiscard]] const Symbol* as_symbol() const;

  /// Null unless this is a call.
  [[nodiscard]] const Elementwise* function() const;
  [[nodiscard]] std::span<const Scalar> operands() const;
  [[nodiscard]] DataType operand_type() const;

  /// By structure, never by address, so that an order is the same on every run.
  friend std::strong_ordering operator<=>(const Scalar& left, const Scalar& right);
  friend bool operator==(const Scalar& left, const Scalar& right) { return (left <=> right) == 0; }

 private:
  struct Node;
  std::shared_ptr<const Node> node_;
  std::int64_t bits_ = 0;  // Of a constant: an integer, or the bits of a double.
  DataType type_ = DataType::Int;
};

/// Arithmetic on sizes, in Int. A constant result that overflows is an error.
Scalar operator+(const Scalar& left, const Scalar& right);
Scalar operator-(const Scalar& left, const Scalar& right);
Scalar operator*(const Scalar& left, const Scalar& right);
Scalar operator/(const Scalar& left, const Scalar& right);
Scalar operator%(const Scalar& left, const Scalar& right);
Scalar ceil_div(const Scalar& left, const Scalar& right);
Scalar maximum(const Scalar& left, const Scalar& right);
Scalar minimum(const Scalar& left, const Scalar& right);
Scalar product(std::span<const Scalar> factors);

/// A Bool: `relation` is "eq", "ne", "lt", "le", "gt" or "ge".
Scalar compare(const Scalar& left, std::string_view relation, const Scalar& right);
Scalar select(const Scalar& condition, const Scalar& if_true, const Scalar& if_false);
Scalar cast(const Scalar& scalar, DataType type);

/// A value's Int arithmetic wraps, as in a kernel. A size that wrapped would be a silent misread.
enum class Overflow : std::uint8_t { Wraps, Refused };

Number evaluate(const Scalar& scalar, Overflow overflow,
                const std::function<Number(const Symbol&)>& value_of);

/// Replaces each symbol, which is handed over as a Scalar, and folds what becomes constant.
Scalar substitute(const Scalar& scalar, const std::function<Scalar(const Scalar&)>& replacement);

/// Such as `ceilDiv(T0.size[0] * 3, 4)`.
std::string to_string(const Scalar& scalar);

}  // namespace fusestep
