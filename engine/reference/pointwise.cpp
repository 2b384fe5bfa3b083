#include "engine/reference/pointwise.h"

#include <fmt/format.h>

#include <numbers>

#include "engine/ir/philox.h"
#include "engine/reference/bounded_call.h"
#include "engine/support/error.h"

namespace fusestep::reference {
namespace {

Shape common_shape(const std::vector<Array>& operands) {
  Shape sizes;
  for (const Array& operand : operands) {
    if (operand.sizes.size() > sizes.size()) sizes.resize(operand.sizes.size(), 1);
    for (int dim = 0; dim < operand.rank(); ++dim) {
      if (sizes[dim] == 1) sizes[dim] = operand.sizes[dim];
    }
  }
  return sizes;
}

/// Calls `rule` with the operands' cells for each element of `sizes`.
template <typename Cell, typename Rule>
Cells map_cells(const std::vector<Array>& operands, const Shape& sizes, const Rule& rule) {
  std::vector<SlotWalk> walks;
  std::vector<const Cell*> sources;
  for (const Array& operand : operands) {
    walks.push_back(stretch(operand, sizes).walk());
    sources.push_back(std::get<std::vector<Cell>>(*operand.cells).data());
  }
  const std::int64_t count = element_count(sizes);
  auto result = reserve_cells<std::vector<Cell>>(count);
  std::array<Cell, 3> cells{};
  for (std::int64_t left = count; left > 0; --left) {
    for (size_t slot = 0; slot < walks.size(); ++slot) cells[slot] = sources[slot][walks[slot].next()];
    result.push_back(rule(cells));
  }
  return result;
}

/// The value that is not chosen has no say, even if it is open.
template <typename Cell>
Cell select_cell(const std::array<Cell, 3>& cells) {
  const auto& [condition, if_true, if_false] = cells;
  Cell chosen = condition.value != 0 ? if_true : if_false;
  if (!condition.is_certain()) chosen.allow(condition.value != 0 ? if_false : if_true);
  return chosen;
}

Array call(const Elementwise& function, const std::vector<Array>& operands, DataType type) {
  const Shape sizes = common_shape(operands);
  if (function.rule == TypeRule::Select) {
    return dense(type, sizes,
                 is_floating(type) ? map_cells<Real>(operands, sizes, select_cell<Real>)
                                   : map_cells<Integer>(operands, sizes, select_cell<Integer>));
  }
  if (is_floating(type)) {
    return dense(computed_type(type), sizes, map_cells<Real>(operands, sizes, RealCall(function, type)));
  }
  return dense(DataType::Int, sizes, map_cells<Integer>(operands, sizes, IntegerCall(function)));
}

Real ramp_cell(double start, double distance, Precision precision) {
  const double value = start + distance;
  const double reach = std::abs(start) + std::abs(distance);
  const bool whole = start == std::trunc(start) && distance == std::trunc(distance);
  if (!std::isfinite(reach) || (whole && reach * precision.epsilon() <= 1)) return Real::exactly(value);
  // Each of the start, the step, the index, the product and the sum may be rounded.
  const double slack = 2 * precision.epsilon() * reach;
  return {value, value - slack, value + slack};
}

}  // namespace

Array pointwise(const Elementwise& function, std::vector<Array> operands, DataType operand_type,
                DataType result_type) {
  if (function.name == "cast" || function.name == "set") {
    return cast_to(cast_to(operands.at(0), operand_type), result_type);
  }
  if (function.name == "ceilDiv" && is_floating(operand_type)) {
    // The quotient is rounded first, which can make it whole.
    const Array quotient = pointwise(elementwise("div"), operands, operand_type, operand_type);
    return pointwise(elementwise("ceil"), {quotient}, operand_type, result_type);
  }
  if (function.rule == TypeRule::Select) operands.at(0) = cast_to(operands.at(0), DataType::Bool);

  // What every operand repeats is computed once.
  const Shape sizes = common_shape(operands);
  for (Array& operand : operands) operand = cast_to(compact(stretch(operand, sizes)), operand_type);
  const Array result = call(specialize(function, operand_type), operands, operand_type);
  return stretch(cast_to(result, result_type), sizes);
}

Array iota(std::int64_t count, Number start, Number step, DataType type) {
  if (count < 0) throw bad_input(fmt::format("iota cannot have {} elements", count));
  if (is_floating(type)) {
    auto cells = reserve_cells<Reals>(count);
    for (std::int64_t index = 0; index < count; ++index) {
      cells.push_back(ramp_cell(as_double(start), index * as_double(step), Precision(type)));
    }
    return cast_to(dense(DataType::Double, {count}, std::move(cells)), type);
  }
  auto cells = reserve_cells<Integers>(count);
  for (std::uint64_t value = as_integer(start); std::ssize(cells) < count; value += as_integer(step)) {
    cells.push_back(Integer::exactly(static_cast<std::int64_t>(value)));
  }
  return cast_to(dense(DataType::Int, {count}, std::move(cells)), type);
}

Array random(const Shape& sizes, std::int64_t seed, std::int64_t offset, bool is_normal, DataType type) {
  const int bits = philox::fraction_bits(type);
  const int words = bits > 32 ? 2 : 1;
  const std::int64_t count = element_count(sizes);
  auto cells = reserve_cells<Reals>(count);
  for (std::int64_t position = 0; position < count; ++position) {
    std::uint64_t drawn = 0;
    for (int word = 0; word < words; ++word)
      drawn = drawn << 32 | static_cast<std::uint64_t>(philox::word(seed, offset, position * words + word));
    const auto steps = static_cast<double>(drawn >> (32 * words - bits));
    cells.push_back(
        Real::exactly(is_normal ? std::ldexp(2 * steps + 1, -bits) - 1 : std::ldexp(steps, -bits)));
  }
  Array draws = dense(type, sizes, std::move(cells));
  if (!is_normal) return draws;
  const Array quantiles = pointwise(elementwise("erfinv"), {draws}, type, type);
  return pointwise(elementwise("mul"), {quantiles, constant(std::numbers::sqrt2, type)}, type, type);
}

}  // namespace fusestep::reference
