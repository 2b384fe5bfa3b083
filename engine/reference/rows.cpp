#include "engine/reference/rows.h"

#include <type_traits>

#include "engine/reference/bounded_call.h"
#include "engine/reference/movement.h"
#include "engine/reference/rounding_error.h"
#include "engine/support/containers.h"
#include "engine/support/error.h"

namespace fusestep::reference {
namespace {

/// An array with some of its dimensions moved to the end, where together they make its rows.
struct Rows {
  Rows(const Array& array, const std::vector<int>& dims) {
    for (int dim = 0; dim < array.rank(); ++dim) {
      if (!contains(dims, dim)) order.push_back(dim);
    }
    order.insert(order.end(), dims.begin(), dims.end());
    view = permute(array, order);
    const auto split = view.sizes.end() - length(dims);
    kept.assign(view.sizes.begin(), split);
    row_length = element_count({split, view.sizes.end()});
  }

  template <typename Cell, typename Visit>
  void for_each(const Visit& visit) const {
    const auto& cells = std::get<std::vector<Cell>>(*view.cells);
    auto row = reserve_cells<std::vector<Cell>>(row_length);
    row.resize(row_length);
    SlotWalk walk = view.walk();
    for (std::int64_t left = element_count(kept); left > 0; --left) {
      for (Cell& cell : row) cell = cells[walk.next()];
      visit(row);
    }
  }

  template <typename Cell, typename Fold>
  [[nodiscard]] Array fold(DataType type, const Fold& fold_row) const {
    auto result = reserve_cells<std::vector<Cell>>(element_count(kept));
    for_each<Cell>([&](const std::vector<Cell>& row) { result.push_back(fold_row(row)); });
    return dense(type, kept, std::move(result));
  }

  std::vector<int> order;
  Array view;
  Shape kept;
  std::int64_t row_length;
};

Number identity_of(std::string_view function, DataType type) {
  if (function == "add") return convert(0.0, type);
  if (function == "mul") return convert(1.0, type);
  if (function == "minimum") return convert(Real::kHighest, type);
  ensure(function == "maximum", "a reduction is add, mul, maximum or minimum");
  return convert(type == DataType::Bool ? 0.0 : Real::kLowest, type);
}

/// For the reductions whose result does not depend on the order.
template <typename Cell, typename Call>
Array fold_in_order(const Rows& rows, DataType type, const Call& call, Cell identity) {
  return rows.fold<Cell>(type, [&](const std::vector<Cell>& row) {
    Cell total = identity;
    for (const Cell& cell : row) total = call({total, cell});
    return total;
  });
}

Array fold_rows(const Elementwise& function, const Rows& rows, DataType type) {
  const Number identity = identity_of(function.name, type);
  if (!is_floating(type)) {
    return fold_in_order(rows, DataType::Int, IntegerCall(function), Integer::exactly(as_integer(identity)));
  }
  if (function.name == "add" || function.name == "mul") {
    const auto fold = function.name == "add" ? bounded_sum : bounded_product;
    return rows.fold<Real>(computed_type(type), [&](const Reals& row) { return fold(row, Precision(type)); });
  }
  return fold_in_order(rows, type, RealCall(function, type), Real::exactly(as_double(identity)));
}

/// Orders values as the sort does; the element's index breaks ties.
template <typename Value>
struct SortKey {
  SortKey(Value number, std::int64_t place, bool descending)
      : tier(std::isnan(number) != descending), value(std::isnan(number) ? 0 : number), index(place) {
    if constexpr (std::is_integral_v<Value>) {
      if (descending) value = ~value;
    } else {
      if (descending) value = -value;
    }
  }
  friend auto operator<=>(const SortKey&, const SortKey&) = default;

  bool tier;
  Value value;
  std::int64_t index;
};

/// An element comes after all that are certain to precede it, and before all that are certain to follow.
template <typename Value>
void rank_row(const std::vector<Bounded<Value>>& row, bool descending, Integers& ranks) {
  using Keys = std::vector<SortKey<Value>>;
  Keys likely;
  Keys earliest;
  Keys latest;
  for (std::int64_t index = 0; index < std::ssize(row); ++index) {
    const auto& [value, low, high] = row[index];
    const Value top = row[index].is_open() && std::is_floating_point_v<Value>
                          ? std::numeric_limits<Value>::quiet_NaN()
                          : high;
    likely.emplace_back(value, index, descending);
    earliest.emplace_back(descending ? top : low, index, descending);
    latest.emplace_back(descending ? low : top, index, descending);
  }
  std::array<Keys, 3> sorted = {likely, latest, earliest};
  for (Keys& keys : sorted) std::sort(keys.begin(), keys.end());
  for (size_t index = 0; index < row.size(); ++index) {
    const auto before = [](const Keys& keys, const SortKey<Value>& key) {
      return std::lower_bound(keys.begin(), keys.end(), key) - keys.begin();
    };
    const std::int64_t not_after =
        std::upper_bound(sorted[2].begin(), sorted[2].end(), latest[index]) - sorted[2].begin();
    ranks.push_back({before(sorted[0], likely[index]), before(sorted[1], earliest[index]), not_after - 1});
  }
}

}  // namespace

Array reduce(const Elementwise& function, const Array& operand, const std::vector<int>& dims, DataType type) {
  return cast_to(fold_rows(function, Rows(cast_to(operand, type), dims), type), type);
}

Array sort_rank(const Array& operand, int dim, bool descending, DataType type) {
  const Rows rows(operand, {dim});
  auto ranks = reserve_cells<Integers>(element_count(operand.sizes));
  const auto rank = [&](const auto& row) { rank_row(row, descending, ranks); };
  is_floating(operand.type) ? rows.for_each<Real>(rank) : rows.for_each<Integer>(rank);

  std::vector<int> back(rows.order.size());
  for (int place = 0; place < length(back); ++place) back[rows.order[place]] = place;
  return cast_to(permute(dense(DataType::Int, rows.view.sizes, std::move(ranks)), back), type);
}

}  // namespace fusestep::reference
