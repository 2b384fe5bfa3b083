#include "engine/ir/bindings.h"

#include <algorithm>
#include <bit>

namespace fusestep {

Number Bindings::number(const Scalar& scalar, Overflow overflow) const {
  if (scalar.is_constant()) return scalar.value();
  return evaluate(scalar, overflow, [this](const Symbol& symbol) -> Number {
    using enum Symbol::Kind;
    if (symbol.kind == TensorSize || symbol.kind == TensorElement) {
      const auto& settled = symbol.kind == TensorSize ? tensor_sizes : tensor_elements;
      const auto found = settled.find({symbol.owner, symbol.index});
      if (found == settled.end()) throw bad_input("the size of " + symbol.owner_name + " is not known");
      return found->second;
    }
    if (static_cast<size_t>(symbol.owner) >= arguments.size())
      throw bad_input(symbol.owner_name + " has no input");
    const fusestep::Argument& argument = arguments[symbol.owner];
    if (symbol.kind == Argument) return argument.scalar;
    if (symbol.kind == Offset) return argument.offset;
    const auto& values = symbol.kind == Size     ? argument.sizes
                         : symbol.kind == Stride ? argument.strides
                                                 : argument.elements;
    if (static_cast<size_t>(symbol.index) >= values.size()) {
      throw bad_input("the input for " + symbol.owner_name + " does not fit its definition",
                      argument.position);
    }
    return values[symbol.index];
  });
}

std::vector<std::int64_t> Bindings::integers(const std::vector<Scalar>& scalars) const {
  std::vector<std::int64_t> values;
  values.reserve(scalars.size());
  for (const Scalar& scalar : scalars) values.push_back(integer(scalar));
  return values;
}

bool GuardedSizes::test(const Scalar& condition, const Scalar& opposite, std::string_view purpose) {
  if (const auto constant = condition.integer()) return *constant != 0;
  const auto [entry, is_new] = known_.try_emplace(condition);
  if (is_new) {
    entry->second = shown(condition) != 0;
    guards_.push_back({entry->second ? condition : opposite, std::string(purpose)});
    questions_.push_back(condition);
  }
  return entry->second;
}

void GuardedSizes::append(const GuardedSizes& later) {
  for (size_t each = 0; each < later.guards_.size(); ++each) {
    const Scalar& question = later.questions_[each];
    if (!known_.try_emplace(question, later.known_.at(question)).second) continue;
    guards_.push_back(later.guards_[each]);
    questions_.push_back(question);
  }
}

bool GuardedSizes::equal(const Scalar& left, const Scalar& right, std::string_view purpose) {
  if (left == right) return true;
  if (left.integer() && right.integer()) return left.integer() == right.integer();
  return test(compare(left, "eq", right), compare(left, "ne", right), purpose);
}

bool GuardedSizes::at_most(const Scalar& scalar, const Scalar& limit, std::string_view purpose) {
  if (scalar.integer() && limit.integer()) return scalar.integer() <= limit.integer();
  return scalar == limit || test(compare(scalar, "le", limit), compare(scalar, "gt", limit), purpose);
}

bool GuardedSizes::is_multiple(const Scalar& scalar, std::int64_t divisor, std::string_view purpose) {
  return equal(scalar % divisor, 0, purpose);
}

std::int64_t GuardedSizes::pin(const Scalar& scalar, std::string_view purpose) {
  const std::int64_t value = shown(scalar);
  equal(scalar, value, purpose);
  return value;
}

std::int64_t GuardedSizes::bound(const Scalar& scalar, std::string_view purpose) {
  const std::int64_t value = shown(scalar);
  at_most(scalar, value, purpose);
  return value;
}

std::int64_t GuardedSizes::magnitude(const Scalar& scalar, std::string_view purpose) {
  const auto value =
      static_cast<std::uint64_t>(std::clamp<std::int64_t>(shown(scalar), 1, std::int64_t{1} << 62));
  const auto power = static_cast<std::int64_t>(std::bit_ceil(value));
  at_most(scalar, power, purpose);
  if (power > 1) at_most(scalar, power / 2, purpose);
  return power;
}

}  // namespace fusestep
