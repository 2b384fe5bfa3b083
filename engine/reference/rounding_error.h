#pragma once

#include <span>

#include "engine/reference/bounded.h"

/// Sums and products of floats, whose rounding depends on an order that the kernel is free to choose.
namespace fusestep::reference {

/// Wider than Double, so that the reference's own rounding does not count.
using Wide = long double;

/// How many of the roundings of `count` additions may fall the same way, as a generous random walk.
inline double likely_roundings(double count) { return 32 + 2 * std::sqrt(count); }

/// The sum of the terms so far.
///
/// Each addition errs by up to half a unit in the last place of a partial sum. If all of them fell the same
/// way, the bound would hide a lost term from about 4,000 terms on, and no real sum comes near that. So the
/// errors count as a random walk, plus the drift that these very terms show when they are added one by one.
/// Small whole numbers add exactly.
class RunningSum {
 public:
  explicit RunningSum(Precision precision) : precision_(precision) {}

  void take(const Real& term);

  /// `absorbed` is the sum of the terms that some order may lose altogether.
  [[nodiscard]] Real result(double absorbed = 0) const;

 private:
  [[nodiscard]] double error(double absorbed) const;

  Precision precision_;
  Wide value_ = 0;
  Wide low_ = 0;
  Wide high_ = 0;
  double positive_ = 0;
  double negative_ = 0;
  double nonzero_ = 0;
  bool whole_ = true;
  double not_finite_ = 0;  // The sum of the terms that are certain to be NaN or infinite.
  bool may_be_infinite_ = false;
  double serial_ = 0;  // What adding one term after another gives.
  double drift_ = 0;   // Its worst error so far, relative to the magnitudes.
};

/// One unit in the last place for each factor. It is open if some order would overflow and another would not.
class RunningProduct {
 public:
  explicit RunningProduct(Precision precision) : precision_(precision) {}

  void take(const Real& factor);
  [[nodiscard]] Real result() const;

 private:
  Precision precision_;
  double count_ = 0;
  Wide value_ = 1;
  Wide spread_ = 1;  // The most by which the factors' own bounds can multiply the magnitude.
  Wide growth_ = 1;
  Wide shrinkage_ = 1;
  Wide ceiling_ = 1;
  bool whole_ = true;
  bool has_nan_ = false;
  bool has_infinity_ = false;
};

Real bounded_sum(std::span<const Real> terms, Precision precision);
Real bounded_product(std::span<const Real> factors, Precision precision);

/// The sum of squared deviations from the mean, as Welford's method or two passes give it.
///
/// Their error comes from the rounding of the mean, so it grows with mean x spread. That of E[x^2] - E[x]^2
/// grows with the square of the mean, and does not pass.
Real bounded_deviations(std::span<const Real> sample, Precision precision);

}  // namespace fusestep::reference
