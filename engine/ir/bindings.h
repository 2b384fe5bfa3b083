#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "engine/ir/scalar.h"
#include "engine/support/error.h"

namespace fusestep {

/// All that compilation may know of one actual input: everything but a tensor's data.
struct Argument {
  bool is_tensor = true;
  DataType type = DataType::Float;  ///< Of a scalar: Bool, Int or Double, after its literal.
  Number scalar;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
  std::int64_t offset = 0;             ///< In elements, from the start of an aligned storage.
  std::vector<std::int64_t> elements;  ///< The values, in row-major order, of a tensor that gives a shape.
  SourcePosition position;
};

/// The values of a fusion's symbols for one execution.
struct Bindings {
  std::vector<Argument> arguments;

  /// What concretisation found for `Symbol::Kind::TensorSize`, by tensor and dimension.
  std::map<std::pair<int, int>, std::int64_t> tensor_sizes;

  /// The same for `Symbol::Kind::TensorElement`.
  std::map<std::pair<int, int>, std::int64_t> tensor_elements;

  [[nodiscard]] Number number(const Scalar& scalar, Overflow overflow = Overflow::Wraps) const;
  /// For a size, a position or a condition on them.
  [[nodiscard]] std::int64_t integer(const Scalar& scalar) const {
    return as_integer(number(scalar, Overflow::Refused));
  }
  [[nodiscard]] std::vector<std::int64_t> integers(const std::vector<Scalar>& scalars) const;
};

/// A condition on the inputs under which a compilation stays right.
struct Guard {
  Scalar condition;
  std::string purpose;
};

/// The only way in which the compiler reads actual sizes: each answer is kept as a guard.
class GuardedSizes {
 public:
  explicit GuardedSizes(const Bindings& bindings) : bindings_(&bindings) {}

  bool equal(const Scalar& left, const Scalar& right, std::string_view purpose);
  bool at_most(const Scalar& scalar, const Scalar& limit, std::string_view purpose);
  bool is_multiple(const Scalar& scalar, std::int64_t divisor, std::string_view purpose);

  /// The exact value, which the guard then fixes.
  std::int64_t pin(const Scalar& scalar, std::string_view purpose);

  /// The value now, as a capacity: the guard lets it shrink.
  std::int64_t bound(const Scalar& scalar, std::string_view purpose);

  /// The value rounded up to a power of two: the guard lets it move between that and its half.
  std::int64_t magnitude(const Scalar& scalar, std::string_view purpose);

  /// Leaves no guard, so it is for the numbers in reasons and messages only.
  [[nodiscard]] std::int64_t shown(const Scalar& scalar) const { return bindings_->integer(scalar); }

  /// Adds the guards of `later`, as if its questions had been asked here.
  void append(const GuardedSizes& later);

  [[nodiscard]] const Bindings& bindings() const { return *bindings_; }
  [[nodiscard]] const std::vector<Guard>& guards() const { return guards_; }

 private:
  bool test(const Scalar& condition, const Scalar& opposite, std::string_view purpose);

  const Bindings* bindings_;
  std::vector<Guard> guards_;
  std::vector<Scalar> questions_;  // One for each guard.
  std::map<Scalar, bool> known_;
};

}  // namespace fusestep
