#include "engine/ir/size_knowledge.h"

#include <algorithm>

namespace fusestep {

std::optional<std::int64_t> SizeKnowledge::peek(const Scalar& size) const {
  return is_complete() ? sizes_->shown(size) : size.integer();
}

bool SizeKnowledge::is(const Scalar& size, std::int64_t value) {
  return is_complete() ? sizes_->equal(size, value, "it settles the kind of an axis") : size == value;
}

bool SizeKnowledge::is_negative(const Scalar& size) {
  const Symbol* symbol = size.as_symbol();
  if (symbol != nullptr && symbol->kind == Symbol::Kind::Size) return false;
  return is_below(size, 0);
}

bool SizeKnowledge::is_below(const Scalar& size, const Scalar& limit) {
  if (is_complete()) return !sizes_->at_most(limit, size, "it settles a shape");
  return size.is_constant() && limit.is_constant() && size.integer() < limit.integer();
}

Scalar SizeKnowledge::require_equal(const Scalar& left, const Scalar& right,
                                    const std::function<std::string(std::int64_t, std::int64_t)>& complaint) {
  if (left == right) return left;
  const auto left_value = peek(left);
  const auto right_value = peek(right);
  if (left_value && right_value && left_value != right_value)
    throw bad_input(complaint(*left_value, *right_value));
  if (is_complete()) {
    sizes_->equal(left, right, "the two sizes meet in one op");
    equalities_.emplace_back(left, right);
  }
  return std::min(left, right);  // Constants come first, then symbols, then larger expressions.
}

}  // namespace fusestep
