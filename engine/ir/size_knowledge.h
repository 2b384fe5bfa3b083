#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/ir/bindings.h"

namespace fusestep {

/// What inference may know of sizes: only constants while a script is read, and all of them, under guards,
/// once there are inputs.
class SizeKnowledge {
 public:
  SizeKnowledge() = default;
  explicit SizeKnowledge(GuardedSizes& sizes) : sizes_(&sizes) {}

  [[nodiscard]] bool is_complete() const { return sizes_ != nullptr; }

  /// Leaves no guard: whatever is decided by it must also pass through `is` or `require_equal`.
  [[nodiscard]] std::optional<std::int64_t> peek(const Scalar& size) const;

  /// False while it is unknown.
  bool is(const Scalar& size, std::int64_t value);
  bool is_negative(const Scalar& size);
  bool is_below(const Scalar& size, const Scalar& limit);

  /// Throws bad input with the complaint's text if the two are known to differ. Otherwise returns the one
  /// that says more, and remembers that they agree.
  Scalar require_equal(const Scalar& left, const Scalar& right,
                       const std::function<std::string(std::int64_t, std::int64_t)>& complaint);

  [[nodiscard]] const std::vector<std::pair<Scalar, Scalar>>& equalities() const { return equalities_; }

 private:
  GuardedSizes* sizes_ = nullptr;
  std::vector<std::pair<Scalar, Scalar>> equalities_;
};

}  // namespace fusestep
