#include "engine/ir/host_math.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace fusestep::host {

std::int64_t truncating_div(std::int64_t dividend, std::int64_t divisor) {
  if (divisor == -1) return static_cast<std::int64_t>(0 - static_cast<std::uint64_t>(dividend));
  return divisor == 0 ? 0 : dividend / divisor;
}

std::int64_t truncating_mod(std::int64_t dividend, std::int64_t divisor) {
  return divisor == 0 || divisor == -1 ? 0 : dividend % divisor;
}

std::int64_t ceiling_div(std::int64_t dividend, std::int64_t divisor) {
  const std::int64_t rest = truncating_mod(dividend, divisor);
  return truncating_div(dividend, divisor) + (rest != 0 && (rest < 0) == (divisor < 0) ? 1 : 0);
}

std::int64_t integer_pow(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0) {
    if (base != 1 && base != -1) return 0;
    exponent &= 1;
  }
  std::uint64_t power = 1;
  for (auto square = static_cast<std::uint64_t>(base); exponent > 0; exponent /= 2, square *= square) {
    if (exponent % 2 == 1) power *= square;
  }
  return static_cast<std::int64_t>(power);
}

std::uint64_t magnitude(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

namespace {

constexpr int kNewtonSteps = 8;

long double erf_slope(long double x) {
  return 2 * std::numbers::inv_sqrtpi_v<long double> * std::exp(-x * x);
}

/// For |value| <= 0.5, where erf is nearly linear.
double central_erfinv(double value) {
  long double x = 0;
  for (int step = 0; step < kNewtonSteps; ++step) x -= (std::erf(x) - value) / erf_slope(x);
  return static_cast<double>(x);
}

}  // namespace

double erfinv(double value) {
  return std::fabs(value) <= 0.5 ? central_erfinv(value)
                                 : std::copysign(erfcinv(1 - std::fabs(value)), value);
}

double erfcinv(double value) {
  if (!(value >= 0 && value <= 2)) return std::numeric_limits<double>::quiet_NaN();
  if (value > 1.5) return -erfcinv(2 - value);
  if (value >= 0.5) return central_erfinv(1 - value);
  if (value == 0) return std::numeric_limits<double>::infinity();
  // In the tail erfc is too flat for Newton's method, but its logarithm is close to a parabola.
  const long double target = std::log(static_cast<long double>(value));
  long double x = std::sqrt(-target);
  for (int step = 0; step < kNewtonSteps; ++step) {
    const long double tail = std::erfc(x);
    x += (std::log(tail) - target) * tail / erf_slope(x);
  }
  return static_cast<double>(x);
}

double log_gamma(double value) {
  int sign = 0;  // std::lgamma would write it to a global.
  return ::lgamma_r(value, &sign);
}

}  // namespace fusestep::host
