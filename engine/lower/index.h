#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/ir/bindings.h"
#include "engine/ir/graph.h"

namespace fusestep {

using AtomId = Id<struct AtomTag>;

/// A coefficient times a product of atoms.
struct Term {
  std::vector<AtomId> atoms;  ///< Sorted.
  std::int64_t coefficient = 1;

  friend auto operator<=>(const Term&, const Term&) = default;
};

/// An integer that a kernel computes, as a sum of terms. The form is canonical: equal sums compare equal.
/// It never changes, so copies share their terms.
class Index {
 public:
  Index(std::int64_t constant = 0);  // NOLINT(*-explicit-*): indices mix with literals.
  explicit Index(Term term);

  /// The sum of any terms.
  explicit Index(std::vector<Term> terms);

  /// Sorted, with no two of the same atoms and none that is zero.
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_ ? *terms_ : kNoTerms; }

  [[nodiscard]] std::optional<std::int64_t> constant() const;

  friend std::strong_ordering operator<=>(const Index& left, const Index& right) {
    return left.terms_ == right.terms_ ? std::strong_ordering::equal : left.terms() <=> right.terms();
  }
  friend bool operator==(const Index& left, const Index& right) {
    return left.terms_ == right.terms_ || left.terms() == right.terms();
  }

 private:
  static inline const std::vector<Term> kNoTerms;

  std::shared_ptr<const std::vector<Term>> terms_;  // Null for zero.
};

Index operator+(const Index& left, const Index& right);
Index operator-(const Index& left, const Index& right);
Index operator*(const Index& left, const Index& right);

/// Both ends are included. They are doubles so that infinity can stand for no bound.
struct Interval {
  double low = 0;
  double high = 0;
};

/// What an index is made of.
struct Atom {
  enum class Kind : std::uint8_t { Parameter, Loop, Launch, Div, Mod, CeilDiv };
  Kind kind = Kind::Parameter;
  Scalar value;  ///< Of a parameter, which the host evaluates.
  AxisId loop;
  ParallelType launch = ParallelType::Serial;
  Index left;
  Index right;
  Interval range;
};

struct Condition {
  enum class Relation : std::uint8_t { Less, AtLeast, Equal };
  Index left;
  Relation relation = Relation::Less;
  Index right;

  friend auto operator<=>(const Condition&, const Condition&) = default;
};

/// Why a tensor has a condition on one of its axes: a split that may not divide it, a resize that passes its
/// ends or, with no transform, a launch that is longer than it.
struct Need {
  TensorId tensor;
  AxisId axis;
  TransformId transform;
};

struct IndexedAxis {
  AxisId axis;
  bool is_first_lane = false;  ///< The index is that of the axis where a vector starts.
};

/// The atoms of one kernel's indices.
struct Atoms {
  IdVector<AtomId, Atom> all;
  IdVector<AtomId, Index> alone;      ///< Each as an index.
  std::map<Index, IndexedAxis> axes;  ///< The one that an index was first computed for.
  std::map<Condition, std::vector<Need>> needs;

  const Atom& operator[](AtomId id) const { return all[id]; }
  [[nodiscard]] bool depends_on(const Index& index, AtomId atom) const;

  /// Only for an index that is made of sizes, and so is the same in every thread.
  [[nodiscard]] Scalar on_host(const Index& index) const;
};

/// Builds indices, simplified.
///
/// Three rules do nearly all the work. (a*n + c) / n is a + c / n, and c / n is 0 if c < n. A vector's lane
/// drops out of a division by a multiple of the width. And (m / Y)*Y + m % Y is m, which removes the
/// divisions of a merge exactly when the merged dimensions are contiguous.
class IndexAlgebra {
 public:
  /// Sizes are tested, under a guard, for being multiples of the factors of `vector_width` and of nothing
  /// else.
  IndexAlgebra(GuardedSizes& sizes, std::int64_t vector_width)
      : sizes_(&sizes), vector_width_(vector_width) {}

  /// A host value that is never negative.
  Index size(const Scalar& scalar);
  Index signed_value(const Scalar& scalar);
  Index loop_variable(AxisId loop, const Index& extent);
  Index launch_index(ParallelType type, const Index& extent);

  /// The quotient and the rest, for a dividend that is not negative wherever the result is used.
  std::pair<Index, Index> divide(const Index& dividend, const Index& divisor);
  [[nodiscard]] Index recombine(Index index) const;

  /// Nothing if it always holds.
  std::optional<Condition> less(const Index& index, const Index& limit);
  std::optional<Condition> not_negative(const Index& index);

  bool is_multiple(const Index& index, std::int64_t factor);
  [[nodiscard]] Interval range(const Index& index) const;

  /// The value with the present sizes, where each loop and launch index is `share` of the way to its last
  /// step.
  [[nodiscard]] std::int64_t sample(const Index& index, double share) const;

  /// The same, where `value_of` gives each loop and launch index from its atom and its extent.
  using Variables = std::function<std::int64_t(const Atom&, std::int64_t)>;
  [[nodiscard]] std::int64_t evaluate(const Index& index, const Variables& value_of) const;

  /// The first name stays. The index of a vector's first lane is named after that of any lane.
  void name_after(const Index& index, AxisId axis);

  /// Notes why there is this condition, if there is one, and returns it.
  std::optional<Condition> needed(std::optional<Condition> condition, const Need& need);
  [[nodiscard]] const Atoms& atoms() const { return atoms_; }
  [[nodiscard]] Atoms release_atoms() && { return std::move(atoms_); }

 private:
  using Key = std::tuple<Atom::Kind, Scalar, AxisId, ParallelType, Index, Index>;

  Index intern(Atom atom);
  [[nodiscard]] Interval range(const Term& term) const;
  Index translate_size(const Scalar& scalar);
  std::pair<Index, Index> divide_anew(const Index& dividend, const Index& divisor);
  bool is_product_multiple(const std::vector<AtomId>& atoms, std::int64_t factor);
  bool is_multiple(const Term& term, std::int64_t factor);
  std::optional<std::pair<Index, Index>> divide_in_units(const Index& dividend, std::int64_t divisor);
  Index lane_of(const Index& index, const Index& limit);

  GuardedSizes* sizes_;
  std::int64_t vector_width_;
  Atoms atoms_;
  std::map<Key, AtomId> interned_;

  // The tensors of a kernel have nearly the same loops, and so ask the same questions.
  std::map<Scalar, Index> known_sizes_;
  std::map<std::pair<Index, Index>, std::pair<Index, Index>> known_divisions_;
  std::map<std::int64_t, std::map<std::vector<AtomId>, bool>> known_multiples_;
};

}  // namespace fusestep
