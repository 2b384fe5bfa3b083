#include "engine/schedule/parameters.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "engine/support/containers.h"

namespace fusestep {
namespace {

bool allows(Range range, std::int64_t value) {
  return value >= range.lowest && value <= range.highest &&
         (!range.powers_of_two || std::has_single_bit(static_cast<std::uint64_t>(value)));
}

std::string range_text(Range range) {
  if (range.lowest == range.highest) return fmt::format("only {}", range.lowest);
  return fmt::format("{}from {} to {}", range.powers_of_two ? "a power of two " : "", range.lowest,
                     range.highest);
}

}  // namespace

std::int64_t Parameters::choose(const std::string& name, std::int64_t heuristic, Range range,
                                std::string reason) {
  Parameter parameter{name, heuristic, range, std::move(reason)};
  std::string text = fmt::format("{} = {}: {}", name, heuristic, parameter.reason);
  if (const auto requested = requested_.find(name); requested != requested_.end()) {
    if (!allows(range, requested->second)) {
      throw bad_input(
          fmt::format("{} cannot be {}: here it can be {}", name, requested->second, range_text(range)), {},
          "the scheduler would choose " + text);
    }
    parameter.heuristic = heuristic;
    parameter.value = requested->second;
    text = fmt::format("{} = {}, as requested; the scheduler would choose {}", name, parameter.value, text);
  }
  to_.record("parameter", std::move(text), {});
  return chosen_.emplace_back(std::move(parameter)).value;
}

std::vector<Parameter> Parameters::finish(std::string_view scheduler) const {
  std::vector<std::string> names;
  for (const Parameter& parameter : chosen_) names.push_back(parameter.name);
  for (const auto& [name, value] : requested_) {
    if (contains(names, name)) continue;
    throw bad_input(fmt::format("the {} scheduler has no parameter '{}' here", scheduler, name), {},
                    names.empty() ? "it has none" : fmt::format("it has {}", fmt::join(names, ", ")));
  }
  return chosen_;
}

}  // namespace fusestep
