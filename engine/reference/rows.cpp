#include "engine/reference/rows.h"

#include <set>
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

  /// Has `map_row` append as many cells as each row has, and puts the dimensions back in their places.
  template <typename Cell, typename Result = Cell, typename Map>
  [[nodiscard]] Array map(DataType type, const Map& map_row) const {
    auto result = reserve_cells<std::vector<Result>>(element_count(view.sizes));
    for_each<Cell>([&](const std::vector<Cell>& row) { map_row(row, result); });
    std::vector<int> back(order.size());
    for (int place = 0; place < length(back); ++place) back[order[place]] = place;
    return permute(dense(type, view.sizes, std::move(result)), back);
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
  if (&function == &kWelford)
    return rows.fold<Real>(type, [&](const Reals& row) { return bounded_deviations(row, Precision(type)); });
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

template <typename Cell, typename Call>
Array scan_in_order(const Rows& rows, DataType type, const Call& call) {
  return rows.map<Cell>(type, [&](const std::vector<Cell>& row, std::vector<Cell>& result) {
    for (size_t index = 0; index < row.size(); ++index)
      result.push_back(index == 0 ? row[0] : call({result.back(), row[index]}));
  });
}

template <typename Running>
Array scan_in_any_order(const Rows& rows, DataType type) {
  return rows.map<Real>(type, [&](const Reals& row, Reals& result) {
    Running running{Precision(type)};
    for (const Real& cell : row) {
      running.take(cell);
      result.push_back(running.result());
    }
  });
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
Integers ranks_in(const std::vector<Bounded<Value>>& row, bool descending) {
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
  Integers ranks;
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
  return ranks;
}

/// Sets `bound` of each place to the first element, counting up or down, whose rank may be that place.
void bound_places(const Integers& ranks, std::span<Integer> places, std::int64_t Integer::* bound) {
  std::set<std::int64_t> unset;
  for (std::int64_t place = 0; place < std::ssize(ranks); ++place) unset.insert(unset.end(), place);
  for (std::int64_t step = 0; step < std::ssize(ranks); ++step) {
    const std::int64_t index = bound == &Integer::low ? step : std::ssize(ranks) - 1 - step;
    for (auto place = unset.lower_bound(ranks[index].low);
         place != unset.end() && *place <= ranks[index].high; place = unset.erase(place))
      places[*place].*bound = index;
  }
}

void append_order(const Integers& ranks, Integers& result) {
  result.resize(result.size() + ranks.size());
  const std::span<Integer> places = std::span(result).last(ranks.size());
  for (std::int64_t index = 0; index < std::ssize(ranks); ++index)
    places[ranks[index].value] = Integer::exactly(index);
  if (std::ranges::all_of(ranks, &Integer::is_certain)) return;
  bound_places(ranks, places, &Integer::low);
  bound_places(ranks, places, &Integer::high);
}

/// The k-th value lies between the k-th of the lower bounds and the k-th of the upper ones.
template <typename Value>
void append_sorted(const std::vector<Bounded<Value>>& row, bool descending,
                   std::vector<Bounded<Value>>& result) {
  using Cell = Bounded<Value>;
  const bool may_be_nan = std::is_floating_point_v<Value> && std::ranges::any_of(row, &Cell::is_open);
  result.resize(result.size() + row.size());
  const std::span<Cell> places = std::span(result).last(row.size());
  for (const auto part : {&Cell::value, &Cell::low, &Cell::high}) {
    std::vector<SortKey<Value>> keys;
    for (const Cell& cell : row) keys.emplace_back(cell.*part, std::ssize(keys), descending);
    std::sort(keys.begin(), keys.end());
    for (size_t place = 0; place < row.size(); ++place) places[place].*part = row[keys[place].index].*part;
  }
  for (Cell& cell : places) {
    if (may_be_nan && cell.high == Cell::kHighest) cell = Cell::anything(cell.value);
  }
}

}  // namespace

Array reduce(const Elementwise& function, const Array& operand, const std::vector<int>& dims, DataType type) {
  return cast_to(fold_rows(function, Rows(cast_to(operand, type), dims), type), type);
}

Array scan(const Elementwise& function, const Array& operand, int dim, DataType type) {
  const Rows rows(cast_to(operand, type), {dim});
  if (!is_floating(type)) return scan_in_order<Integer>(rows, DataType::Int, IntegerCall(function));
  if (function.name == "add") return scan_in_any_order<RunningSum>(rows, type);
  if (function.name == "mul") return scan_in_any_order<RunningProduct>(rows, type);
  return scan_in_order<Real>(rows, type, RealCall(function, type));
}

Array argsort(const Array& operand, int dim, bool descending) {
  const Rows rows(operand, {dim});
  const auto order = [&](const auto& row, Integers& result) {
    append_order(ranks_in(row, descending), result);
  };
  return is_floating(operand.type) ? rows.map<Real, Integer>(DataType::Int, order)
                                   : rows.map<Integer>(DataType::Int, order);
}

Array sort(const Array& operand, int dim, bool descending) {
  const Rows rows(operand, {dim});
  const auto order = [&](const auto& row, auto& result) { append_sorted(row, descending, result); };
  return is_floating(operand.type) ? rows.map<Real>(operand.type, order)
                                   : rows.map<Integer>(operand.type, order);
}

}  // namespace fusestep::reference
