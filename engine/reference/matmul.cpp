#include "engine/reference/matmul.h"

#include <span>

#include "engine/reference/bounded_call.h"
#include "engine/reference/movement.h"
#include "engine/reference/rounding_error.h"
#include "engine/support/error.h"

namespace fusestep::reference {
namespace {

/// One operand, with each row that it stores laid out densely.
struct Factor {
  Factor(const Array& operand, const Shape& result) : depth(operand.sizes.back()) {
    Shape stored = compact(operand).sizes;
    stored.back() = depth;
    packed = reshape(stretch(compact(operand), stored), stored);
    stored.pop_back();
    strides = stretch({operand.type, stored, row_major_strides(stored)}, result).strides;
    for (std::int64_t index = 0, count = element_count(stored); index < count; ++index) {
      const std::span<const Real> cells = row(index);
      is_finite.push_back(std::ranges::all_of(cells, [](const Real& cell) { return cell.is_finite(); }));
      is_whole.push_back(std::ranges::all_of(cells, [](const Real& cell) { return cell.is_whole(); }));
    }
  }

  [[nodiscard]] std::span<const Real> row(std::int64_t index) const {
    return std::span(std::get<Reals>(*packed.cells)).subspan(index * depth, depth);
  }

  std::int64_t depth;
  Array packed;
  Shape strides;  ///< In rows, for each dimension of the result.
  std::vector<bool> is_finite;
  std::vector<bool> is_whole;
};

/// The slow way, which knows what becomes of NaN and infinities.
Real sum_of_products(std::span<const Real> left, std::span<const Real> right, DataType type) {
  const RealCall multiply(elementwise("mul"), type);
  Reals terms;
  for (size_t index = 0; index < left.size(); ++index) terms.push_back(multiply({left[index], right[index]}));
  return bounded_sum(terms, Precision(type));
}

/// The model of `bounded_sum` in one pass, for finite rows. `Machine` is what the kernel computes in.
template <typename Machine, typename Wide>
Real finite_dot(std::span<const Real> left, std::span<const Real> right, bool are_whole,
                Precision precision) {
  Wide exact = 0;
  Machine serial = 0;
  double magnitudes = 0;
  double inherited = 0;
  double drift = 0;
  for (size_t index = 0; index < left.size(); ++index) {
    const Real& a = left[index];
    const Real& b = right[index];
    const Wide product = Wide{a.value} * b.value;
    exact += product;
    serial += static_cast<Machine>(product);
    drift = std::max(drift, static_cast<double>(std::abs(serial - exact)));
    magnitudes += std::abs(static_cast<double>(product));
    inherited += a.doubt() * (std::abs(b.value) + b.doubt()) + std::abs(a.value) * b.doubt();
  }
  const auto value = static_cast<double>(exact);
  if (!(magnitudes + inherited <= precision.largest())) return Real::anything(precision.round(value));
  if (are_whole && magnitudes * precision.epsilon() <= 2) return Real::exactly(value);
  const auto count = static_cast<double>(left.size());
  const double rounding = ((magnitudes + std::abs(value)) / 2 + inherited) * precision.epsilon() / 2;
  const double additions = std::min(count * rounding, likely_roundings(count) * rounding + 2 * drift);
  const double products = (magnitudes + inherited) * precision.epsilon() / 2 + count * precision.smallest();
  const double error = magnitudes + inherited > 0 ? inherited + additions + products : 0;
  return precision.round({value, value - error, value + error});
}

}  // namespace

Array matmul(const Array& left, const Array& right, DataType type) {
  ensure(left.rank() == right.rank() && left.rank() > 0, "a matmul's operands are lined up");
  if (left.sizes.back() != right.sizes.back()) throw bad_input("the inner sizes of a matrix product differ");
  Shape sizes(left.sizes.begin(), left.sizes.end() - 1);
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] == 1) sizes[dim] = right.sizes[dim];
  }
  const Factor a(left, sizes);
  const Factor b(right, sizes);
  const Precision precision(type);
  const auto dot = precision.single ? finite_dot<float, double> : finite_dot<double, long double>;
  auto cells = reserve_cells<Reals>(element_count(sizes));
  SlotWalk left_rows(sizes, a.strides);
  SlotWalk right_rows(sizes, b.strides);
  for (std::int64_t count = element_count(sizes); count > 0; --count) {
    const std::int64_t m = left_rows.next();
    const std::int64_t n = right_rows.next();
    cells.push_back(a.is_finite[m] && b.is_finite[n]
                        ? dot(a.row(m), b.row(n), a.is_whole[m] && b.is_whole[n], precision)
                        : sum_of_products(a.row(m), b.row(n), type));
  }
  return dense(type, sizes, std::move(cells));
}

}  // namespace fusestep::reference
