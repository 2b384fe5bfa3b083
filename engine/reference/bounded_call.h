#pragma once

#include <array>
#include <cstdint>

#include "engine/ir/elementwise.h"
#include "engine/reference/bounded.h"

namespace fusestep::reference {

/// An elementwise function of floats, applied to bounds.
///
/// Most functions take their extremes at the ends of their operands' intervals or at zero, so those points
/// are tried, in every combination. The result is then widened by the function's own error. `Behaviour` names
/// the functions for which that is not enough.
class RealCall {
 public:
  using Operands = std::array<Real, 3>;

  enum class Behaviour : std::uint8_t {
    Plain,
    Rounded,   ///< Correctly rounded, but the compiler may fuse it with its neighbour and skip the rounding.
    Curved,    ///< Has turning points away from zero, with a second derivative of about 1 at most.
    Logistic,  ///< Curved, and a kernel gives 0 once the exponential inside it overflows.
    LogGamma,  ///< Curved, and among its negative zeros its error is absolute.
    Tangent,   ///< Has poles away from zero.
    Sawtooth,  ///< Jumps wherever the quotient of its operands is whole.
    Equality,  ///< Changes where its operands touch.
    Step,      ///< Jumps where its first operand passes its second.
  };

  RealCall(const Elementwise& function, DataType operand_type);

  Real operator()(const Operands& operands) const;

 private:
  [[nodiscard]] Real exact_range(const Operands& operands, double value) const;
  [[nodiscard]] Real with_own_error(Real exact, const Operands& operands) const;

  const Elementwise* function_;
  Precision precision_;
  Behaviour behaviour_;
};

/// The same for integers and bools, in 64 bits. They are uncertain only where they come from a comparison or
/// a cast of floats that is too close to call.
class IntegerCall {
 public:
  using Operands = std::array<Integer, 3>;

  explicit IntegerCall(const Elementwise& function);

  Integer operator()(const Operands& operands) const;

 private:
  const Elementwise* function_;
  bool monotonic_;
};

}  // namespace fusestep::reference
