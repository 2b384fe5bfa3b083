#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/frontend/python/value.h"

namespace fusestep::python {

/// A value with the place where it was written. Each conversion throws bad input at that place, or, for an
/// Opaque value, the reason why it is not known.
struct Given {
  Value value;
  SourcePosition position;
  std::string name;  ///< Of the parameter, if there is one.

  /// None counts as left out.
  [[nodiscard]] bool present() const { return !is_none(value); }

  [[nodiscard]] Error mismatch(std::string_view wanted, std::string hint = {}) const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] int small_integer() const;
  [[nodiscard]] double real() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::vector<Given> items() const;
  [[nodiscard]] std::vector<Value> values() const;

  /// One entry for each dimension of a tensor, so there is a limit to their number.
  [[nodiscard]] std::vector<Given> per_dimension() const;
  [[nodiscard]] std::vector<std::int64_t> integers() const;

  /// A list of small integers, or a single one.
  [[nodiscard]] std::vector<int> dimensions() const;

  /// The name of a member of the enumeration `family`.
  [[nodiscard]] const std::string& member_of(std::string_view family) const;

  template <typename T>
  [[nodiscard]] T& object(std::string_view wanted) const {
    T* found = as<T>(value);
    if (found == nullptr) throw mismatch(wanted);
    return *found;
  }
};

struct Call {
  std::vector<Given> positional;
  std::vector<Given> keywords;
  SourcePosition position;
  std::string name;        ///< What the script calls the function.
  bool discarded = false;  ///< The call is a statement, so it is there for its effects.

  /// None if there is no such keyword.
  [[nodiscard]] Given keyword(std::string_view wanted) const;
  [[nodiscard]] Call with_first(Value first) const;
  [[nodiscard]] Call without_first() const;
};

/// The arguments of a call, matched with a signature such as "arg, dims|axes=None, keepdim=False, **".
///
/// Other spellings follow a name after `|`. A default is None, True, False or an integer. A final `**` lets
/// unknown keywords pass. Throws bad input, with the signature as the hint, if the call does not fit.
class Arguments {
 public:
  Arguments(const Call& call, std::string_view signature);

  /// By the parameter's first name.
  const Given& operator[](std::string_view name) const;
  [[nodiscard]] const std::vector<Given>& all() const { return arguments_; }

 private:
  std::vector<Given> arguments_;
};

/// "did you mean 'x'?" for the closest candidate, or nothing if none is close.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& candidates);

}  // namespace fusestep::python
