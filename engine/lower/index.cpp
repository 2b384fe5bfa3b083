#include "engine/lower/index.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "engine/ir/host_math.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

std::int64_t checked_product(std::int64_t left, std::int64_t right) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) throw bad_input("an index overflows 64 bits");
  return product;
}

/// The terms of `left`, then those of `right` times `sign`.
std::vector<Term> terms_of_both(const Index& left, const Index& right, int sign) {
  std::vector<Term> terms;
  terms.reserve(left.terms().size() + right.terms().size());
  terms = left.terms();
  for (const Term& term : right.terms())
    terms.push_back({term.atoms, checked_product(term.coefficient, sign)});
  return terms;
}

std::optional<Term> exact_quotient(const Term& dividend, const Term& divisor) {
  if (dividend.coefficient % divisor.coefficient != 0 ||
      !std::ranges::includes(dividend.atoms, divisor.atoms))
    return std::nullopt;
  Term quotient{.coefficient = dividend.coefficient / divisor.coefficient};
  std::ranges::set_difference(dividend.atoms, divisor.atoms, std::back_inserter(quotient.atoms));
  return quotient;
}

Interval operator*(Interval left, Interval right) {
  const auto times = [](double first, double second) {
    return first == 0 || second == 0 ? 0 : first * second;
  };
  const auto [low, high] = std::minmax({times(left.low, right.low), times(left.low, right.high),
                                        times(left.high, right.low), times(left.high, right.high)});
  return {low, high};
}

}  // namespace

Index::Index(std::int64_t constant) {
  static const Index one(Term{});
  if (constant != 0) *this = constant == 1 ? one : Index(Term{.coefficient = constant});
}

Index::Index(Term term) {
  if (term.coefficient == 0) return;
  auto only = std::make_shared<std::vector<Term>>();
  only->push_back(std::move(term));
  terms_ = std::move(only);
}

Index::Index(std::vector<Term> terms) {
  std::ranges::sort(terms, {}, &Term::atoms);
  for (size_t each = 1; each < terms.size(); ++each) {
    if (terms[each].atoms != terms[each - 1].atoms) continue;
    if (__builtin_add_overflow(terms[each].coefficient, std::exchange(terms[each - 1].coefficient, 0),
                               &terms[each].coefficient))
      throw bad_input("an index overflows 64 bits");
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  if (!terms.empty()) terms_ = std::make_shared<const std::vector<Term>>(std::move(terms));
}

std::optional<std::int64_t> Index::constant() const {
  if (!terms_) return 0;
  if (terms_->size() == 1 && terms_->front().atoms.empty()) return terms_->front().coefficient;
  return std::nullopt;
}

Index operator+(const Index& left, const Index& right) {
  if (left == 0 || right == 0) return left == 0 ? right : left;
  return Index(terms_of_both(left, right, 1));
}

Index operator-(const Index& left, const Index& right) {
  if (left == right) return 0;
  return right == 0 ? left : Index(terms_of_both(left, right, -1));
}

Index operator*(const Index& left, const Index& right) {
  if (left.constant() == 1 || right.constant() == 1) return left.constant() == 1 ? right : left;
  std::vector<Term> product;
  product.reserve(left.terms().size() * right.terms().size());
  for (const Term& first : left.terms()) {
    for (const Term& second : right.terms()) {
      Term& term =
          product.emplace_back(Term{.coefficient = checked_product(first.coefficient, second.coefficient)});
      term.atoms.resize(first.atoms.size() + second.atoms.size());
      std::ranges::merge(first.atoms, second.atoms, term.atoms.begin());
    }
  }
  return Index(std::move(product));
}

bool Atoms::depends_on(const Index& index, AtomId atom) const {
  return std::ranges::any_of(index.terms(), [&](const Term& term) {
    return std::ranges::any_of(term.atoms, [&](AtomId each) {
      return each == atom ||
             (each > atom && (depends_on(all[each].left, atom) || depends_on(all[each].right, atom)));
    });
  });
}

Scalar Atoms::on_host(const Index& index) const {
  Scalar sum;
  for (const Term& term : index.terms()) {
    Scalar product = term.coefficient;
    for (const AtomId id : term.atoms) {
      const Atom& atom = all[id];
      product =
          product *
          (atom.kind == Atom::Kind::CeilDiv ? ceil_div(on_host(atom.left), on_host(atom.right)) : atom.value);
    }
    sum = sum + product;
  }
  return sum;
}

Index IndexAlgebra::intern(Atom atom) {
  const auto [entry, is_new] =
      interned_.try_emplace({atom.kind, atom.value, atom.loop, atom.launch, atom.left, atom.right});
  if (is_new) {
    entry->second = atoms_.all.add(std::move(atom));
    atoms_.alone.add(Index(Term{.atoms = {entry->second}}));
  }
  return atoms_.alone[entry->second];
}

Index IndexAlgebra::size(const Scalar& scalar) {
  return remembered(known_sizes_, scalar, [&] { return translate_size(scalar); });
}

Index IndexAlgebra::translate_size(const Scalar& scalar) {
  if (const auto constant = scalar.integer()) return *constant;
  const std::string_view function =
      scalar.function() != nullptr && scalar.operand_type() == DataType::Int ? scalar.function()->name : "";
  if (function != "mul" && function != "ceilDiv") return intern({.value = scalar, .range = {0, kUnbounded}});
  const Index left = size(scalar.operands()[0]);
  const Index right = size(scalar.operands()[1]);
  return function == "mul"
             ? left * right
             : intern({.kind = Atom::Kind::CeilDiv, .left = left, .right = right, .range = {0, kUnbounded}});
}

Index IndexAlgebra::signed_value(const Scalar& scalar) {
  if (const auto constant = scalar.integer()) return *constant;
  return intern({.value = scalar, .range = {-kUnbounded, kUnbounded}});
}

Index IndexAlgebra::loop_variable(AxisId loop, const Index& extent) {
  return extent == 1 ? 0
                     : intern({.kind = Atom::Kind::Loop,
                               .loop = loop,
                               .right = extent,
                               .range = {0, std::max(range(extent).high - 1, 0.0)}});
}

Index IndexAlgebra::launch_index(ParallelType type, const Index& extent) {
  return extent == 1 ? 0
                     : intern({.kind = Atom::Kind::Launch,
                               .launch = type,
                               .right = extent,
                               .range = {0, std::max(range(extent).high - 1, 0.0)}});
}

void IndexAlgebra::name_after(const Index& index, AxisId axis) {
  if (!atoms_.axes.try_emplace(index, axis).second) return;
  const auto is_lane = [&](const Term& term) {
    return term.atoms.size() == 1 && atoms_[term.atoms[0]].kind == Atom::Kind::Loop &&
           range(term).high < static_cast<double>(vector_width_);
  };
  if (std::ranges::none_of(index.terms(), is_lane)) return;
  std::vector<Term> first_lane = index.terms();
  std::erase_if(first_lane, is_lane);
  atoms_.axes.try_emplace(Index(std::move(first_lane)), axis, true);
}

std::optional<Condition> IndexAlgebra::needed(std::optional<Condition> condition, const Need& need) {
  if (condition) atoms_.needs[*condition].push_back(need);
  return condition;
}

Interval IndexAlgebra::range(const Term& term) const {
  Interval product{static_cast<double>(term.coefficient), static_cast<double>(term.coefficient)};
  for (const AtomId atom : term.atoms) product = product * atoms_[atom].range;
  return product;
}

Interval IndexAlgebra::range(const Index& index) const {
  Interval sum;
  for (const Term& term : index.terms()) {
    const Interval product = range(term);
    sum = {sum.low + product.low, sum.high + product.high};
  }
  return sum;
}

std::int64_t IndexAlgebra::sample(const Index& index, double share) const {
  return evaluate(index, [&](const Atom&, std::int64_t extent) {
    return static_cast<std::int64_t>(share * static_cast<double>(extent - 1));
  });
}

std::int64_t IndexAlgebra::evaluate(const Index& index, const Variables& value_of) const {
  const auto value = [&](const Atom& atom) {
    const std::int64_t left = evaluate(atom.left, value_of);
    const std::int64_t right = evaluate(atom.right, value_of);
    switch (atom.kind) {
      case Atom::Kind::Parameter: return sizes_->shown(atom.value);
      case Atom::Kind::Div: return host::truncating_div(left, right);
      case Atom::Kind::Mod: return right == 0 ? left : left % right;
      case Atom::Kind::CeilDiv: return host::ceiling_div(left, right);
      default: return value_of(atom, right);
    }
  };
  std::int64_t sum = 0;
  for (const Term& term : index.terms()) {
    std::int64_t product = term.coefficient;
    for (const AtomId atom : term.atoms) product *= value(atoms_[atom]);
    sum += product;
  }
  return sum;
}

bool IndexAlgebra::is_multiple(const Term& term, std::int64_t factor) {
  factor /= std::gcd(term.coefficient, factor);
  return factor == 1 || remembered(known_multiples_[factor], term.atoms,
                                   [&] { return is_product_multiple(term.atoms, factor); });
}

bool IndexAlgebra::is_product_multiple(const std::vector<AtomId>& atoms, std::int64_t factor) {
  Scalar known_to_host = 1;
  for (const AtomId id : atoms) {
    const Atom& atom = atoms_[id];
    if (atom.kind == Atom::Kind::Parameter || atom.kind == Atom::Kind::CeilDiv)
      known_to_host = known_to_host * atoms_.on_host(atoms_.alone[id]);
    if (atom.kind == Atom::Kind::Mod && is_multiple(atom.left, factor) && is_multiple(atom.right, factor))
      return true;
  }
  // Only a yes is relied on, so only a yes needs a guard.
  return vector_width_ % factor == 0 && sizes_->shown(known_to_host) % factor == 0 &&
         sizes_->is_multiple(known_to_host, factor, "accesses are vectorized");
}

bool IndexAlgebra::is_multiple(const Index& index, std::int64_t factor) {
  return std::ranges::all_of(index.terms(), [&](const Term& term) { return is_multiple(term, factor); });
}

// The part of `index` that only moves within a vector, where `limit` holds whole vectors.
Index IndexAlgebra::lane_of(const Index& index, const Index& limit) {
  for (std::int64_t width = vector_width_; width > 1; width /= 2) {
    std::vector<Term> within;
    for (const Term& term : index.terms()) {
      if (!is_multiple(term, width)) within.push_back(term);
    }
    Index lane(std::move(within));
    if (lane != 0 && range(lane).low >= 0 && range(lane).high < static_cast<double>(width) &&
        is_multiple(limit, width))
      return lane;
  }
  return 0;
}

// (a*4 + c) / 32 is a / 8 if c < 4, and the rest is (a % 8)*4 + c. That keeps inner loops out of divisions.
std::optional<std::pair<Index, Index>> IndexAlgebra::divide_in_units(const Index& dividend,
                                                                     std::int64_t divisor) {
  for (const Term& candidate : dividend.terms()) {
    const std::int64_t unit = std::gcd(candidate.coefficient, divisor);
    if (unit == 1 || unit == divisor) continue;
    std::vector<Term> whole;
    for (const Term& term : dividend.terms()) {
      if (term.coefficient % unit == 0) whole.push_back({term.atoms, term.coefficient / unit});
    }
    const Index units(std::move(whole));
    const Index within = dividend - units * unit;
    if (range(within).low < 0 || range(within).high >= static_cast<double>(unit)) continue;
    const auto [quotient, rest] = divide(units, divisor / unit);
    return std::pair(quotient, rest * unit + within);
  }
  return std::nullopt;
}

std::pair<Index, Index> IndexAlgebra::divide(const Index& dividend, const Index& divisor) {
  if (divisor == 1) return {dividend, 0};
  if (divisor == 0) return {0, 0};  // The loop is empty.
  return remembered(known_divisions_, std::pair(dividend, divisor),
                    [&] { return divide_anew(dividend, divisor); });
}

std::pair<Index, Index> IndexAlgebra::divide_anew(const Index& dividend, const Index& divisor) {
  std::vector<Term> divided;
  std::vector<Term> left_over;
  for (const Term& term : dividend.terms()) {
    const auto whole = divisor.terms().size() == 1 ? exact_quotient(term, divisor.terms()[0]) : std::nullopt;
    (whole ? divided : left_over).push_back(whole.value_or(term));
  }
  Index quotient(std::move(divided));
  Index rest(std::move(left_over));
  if (range(rest).low < 0) {
    quotient = 0;
    rest = dividend;
  } else if (rest == 0 || !less(rest, divisor)) {
    return {quotient, rest};
  }
  if (const auto constant = divisor.constant(); constant && range(rest).low >= 0) {
    if (const auto parts = divide_in_units(rest, *constant)) return {quotient + parts->first, parts->second};
  }
  const Index lane = lane_of(rest, divisor);
  rest = rest - lane;
  if (const auto top = rest.constant(), bottom = divisor.constant(); top && bottom) {
    return {quotient + *top / *bottom, lane + *top % *bottom};
  }
  const double highest = std::max(std::floor(range(rest).high / std::max(range(divisor).low, 1.0)), 0.0);
  return {
      quotient + intern({.kind = Atom::Kind::Div,
                         .left = rest,
                         .right = divisor,
                         .range = {range(rest).low < 0 ? -kUnbounded : 0, highest}}),
      lane + intern({.kind = Atom::Kind::Mod,
                     .left = rest,
                     .right = divisor,
                     .range = {range(rest).low < 0 ? 1 - range(divisor).high : 0, range(divisor).high - 1}})};
}

Index IndexAlgebra::recombine(Index index) const {
  for (const Term& term : index.terms()) {
    for (const AtomId id : term.atoms) {
      const Atom& mod = atoms_[id];
      if (mod.kind != Atom::Kind::Mod) continue;
      const AtomId div =
          interned_.at({Atom::Kind::Div, mod.value, mod.loop, mod.launch, mod.left, mod.right});
      const Index scale(*exact_quotient(term, {.atoms = {id}}));
      const Index wanted = scale * mod.right * atoms_.alone[div];
      if (std::ranges::includes(index.terms(), wanted.terms()))
        return recombine(index - wanted - Index(term) + scale * mod.left);
    }
  }
  return index;
}

std::optional<Condition> IndexAlgebra::less(const Index& index, const Index& limit) {
  if (range(index).high < range(limit).low) return std::nullopt;
  if (index.terms().size() == 1 && index.terms()[0].coefficient == 1 && index.terms()[0].atoms.size() == 1) {
    const Atom& atom = atoms_[index.terms()[0].atoms[0]];
    const bool counts_to_right =
        atom.kind == Atom::Kind::Loop || atom.kind == Atom::Kind::Launch || atom.kind == Atom::Kind::Mod;
    if (counts_to_right && atom.right == limit) return std::nullopt;
  }
  return Condition{index - lane_of(index, limit), Condition::Relation::Less, limit};
}

std::optional<Condition> IndexAlgebra::not_negative(const Index& index) {
  if (range(index).low >= 0) return std::nullopt;
  return Condition{index - lane_of(index, 0), Condition::Relation::AtLeast, 0};
}

}  // namespace fusestep
