#pragma once

#include <cstdint>

/// The host's side of the functions that C++ lacks or leaves undefined. codegen/device has the kernel's.
namespace fusestep::host {

/// Division by zero gives 0, and the lowest integer over -1 wraps.
std::int64_t truncating_div(std::int64_t dividend, std::int64_t divisor);
std::int64_t truncating_mod(std::int64_t dividend, std::int64_t divisor);
std::int64_t ceiling_div(std::int64_t dividend, std::int64_t divisor);

/// A negative exponent gives 0 unless the base is 1 or -1.
std::int64_t integer_pow(std::int64_t base, std::int64_t exponent);
std::uint64_t magnitude(std::int64_t value);

/// Turns the rest of a truncating division into that of a flooring one.
template <typename T>
T with_sign_of_divisor(T rest, T divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

double erfinv(double value);
double erfcinv(double value);
double log_gamma(double value);

}  // namespace fusestep::host
