#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/transform/scheduling.h"

namespace fusestep {

/// The values that a parameter may take.
struct Range {
  std::int64_t lowest = 1;
  std::int64_t highest = 1;
  bool powers_of_two = false;
};

/// One number that shapes a schedule.
struct Parameter {
  std::string name;  ///< Such as "threads_x".
  std::int64_t value = 1;
  Range range;
  std::string reason;                     ///< The numbers behind the heuristic's choice.
  std::optional<std::int64_t> heuristic;  ///< That choice, if the user asked for `value` instead.
};

using ParameterValues = std::map<std::string, std::int64_t>;

/// Every number that a scheduler picks passes through here, so that it is a step and a user can change it.
class Parameters {
 public:
  Parameters(Scheduling to, ParameterValues requested) : to_(to), requested_(std::move(requested)) {}

  /// `heuristic`, unless another value was requested. One outside `range` is bad input.
  std::int64_t choose(const std::string& name, std::int64_t heuristic, Range range, std::string reason);

  /// Bad input if a requested name was never asked for.
  [[nodiscard]] std::vector<Parameter> finish(std::string_view scheduler) const;

 private:
  Scheduling to_;
  ParameterValues requested_;
  std::vector<Parameter> chosen_;
};

}  // namespace fusestep
