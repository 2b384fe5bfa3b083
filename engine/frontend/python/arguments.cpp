#include "engine/frontend/python/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "engine/frontend/limits.h"
#include "engine/support/containers.h"

namespace fusestep::python {
namespace {

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + separator.size()));
  }
  return parts;
}

struct Parameter {
  std::vector<std::string_view> names;
  std::string_view fallback;
  bool filled = false;
};

std::vector<Parameter> parameters_of(std::string_view signature) {
  std::vector<Parameter> parameters;
  for (const std::string_view entry : split(signature, ", ")) {
    if (entry == "**") continue;
    const std::vector<std::string_view> sides = split(entry, "=");
    parameters.push_back({split(sides[0], "|"), sides.size() > 1 ? sides[1] : ""});
  }
  return parameters;
}

Value default_value(std::string_view text) {
  if (text == "None") return {};
  if (text == "True" || text == "False") return text == "True";
  return std::int64_t{std::stoi(std::string(text))};
}

std::string usage(const Call& call, const std::vector<Parameter>& parameters) {
  std::vector<std::string> entries;
  for (const Parameter& each : parameters) {
    entries.push_back(fmt::format("{}{}{}", each.names[0], each.fallback.empty() ? "" : "=", each.fallback));
  }
  return fmt::format("the call is {}({})", call.name, fmt::join(entries, ", "));
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

Error Given::mismatch(std::string_view wanted, std::string hint) const {
  if (const auto* opaque = as<Opaque>(value)) return *opaque->reason;
  const std::string subject = name.empty() ? "this" : fmt::format("'{}'", name);
  if (hint.empty()) hint = fmt::format("give {} here", wanted);
  return bad_input(fmt::format("{} must be {}, not {}", subject, wanted, description_of(value)), position,
                   std::move(hint));
}

std::int64_t Given::integer() const {
  if (const auto number = as_integer(value)) return *number;
  throw mismatch("an integer");
}

int Given::small_integer() const {
  constexpr std::int64_t kLargest = 1 << 30;
  const std::int64_t number = integer();
  if (number < -kLargest || number > kLargest)
    throw bad_input(fmt::format("{} is out of range", number), position);
  return static_cast<int>(number);
}

double Given::real() const {
  if (const auto number = as_real(value)) return *number;
  throw mismatch("a number");
}

bool Given::flag() const {
  if (const auto number = as_integer(value)) return *number != 0;
  throw mismatch("True or False");
}

const std::string& Given::text() const { return object<Text>("a string").text; }
std::vector<Value> Given::values() const { return object<Collection>("a list").items(); }

std::vector<Given> Given::items() const {
  std::vector<Given> entries;
  for (const Value entry : values())
    entries.push_back({entry, position, name.empty() ? name : name + "[...]"});
  return entries;
}

std::vector<Given> Given::per_dimension() const {
  const int count = length(object<Collection>("a list").items());
  if (count > kMostDimensionsRead) {
    throw bad_input(fmt::format("{} entries are past the limit of {} dimensions", count, kMostDimensionsRead),
                    position);
  }
  return items();
}

std::vector<std::int64_t> Given::integers() const {
  std::vector<std::int64_t> numbers;
  for (const Given& entry : per_dimension()) numbers.push_back(entry.integer());
  return numbers;
}

std::vector<int> Given::dimensions() const {
  if (as_integer(value)) return {small_integer()};
  std::vector<int> numbers;
  for (const Given& entry : per_dimension()) numbers.push_back(entry.small_integer());
  return numbers;
}

const std::string& Given::member_of(std::string_view family) const {
  const auto* member = as<EnumMember>(value);
  if (member == nullptr || member->family != family) throw mismatch(fmt::format("a member of {}", family));
  return member->name;
}

Given Call::keyword(std::string_view wanted) const {
  const auto found = std::ranges::find(keywords, wanted, &Given::name);
  return found == keywords.end() ? Given{{}, position, std::string(wanted)} : *found;
}

Call Call::with_first(Value first) const {
  Call longer = *this;
  longer.positional.insert(longer.positional.begin(), {first, position});
  return longer;
}

Call Call::without_first() const {
  Call shorter = *this;
  if (!positional.empty()) shorter.positional.erase(shorter.positional.begin());
  return shorter;
}

Arguments::Arguments(const Call& call, std::string_view signature) {
  std::vector<Parameter> parameters = parameters_of(signature);
  const auto refuse = [&](const std::string& complaint, SourcePosition position) {
    return bad_input(fmt::format("{} {}", call.name, complaint), position, usage(call, parameters));
  };
  if (call.positional.size() > parameters.size()) {
    throw refuse(fmt::format("takes at most {} argument{}, but is given {}", parameters.size(),
                             parameters.size() == 1 ? "" : "s", call.positional.size()),
                 call.positional[parameters.size()].position);
  }
  arguments_ = call.positional;
  arguments_.resize(parameters.size(), {{}, call.position});
  for (size_t index = 0; index < call.positional.size(); ++index) parameters[index].filled = true;

  for (const Given& keyword : call.keywords) {
    const auto found = std::ranges::find_if(
        parameters, [&](const Parameter& each) { return contains(each.names, keyword.name); });
    if (found == parameters.end() && signature.ends_with("**")) continue;
    if (found == parameters.end())
      throw refuse(fmt::format("has no argument '{}'", keyword.name), keyword.position);
    if (std::exchange(found->filled, true)) {
      throw refuse(fmt::format("is given '{}' twice", keyword.name), keyword.position);
    }
    arguments_[found - parameters.begin()] = keyword;
  }
  for (size_t index = 0; index < parameters.size(); ++index) {
    const Parameter& parameter = parameters[index];
    arguments_[index].name = parameter.names[0];
    if (parameter.filled) continue;
    if (parameter.fallback.empty()) {
      throw refuse(fmt::format("is missing the argument '{}'", parameter.names[0]), call.position);
    }
    arguments_[index].value = default_value(parameter.fallback);
  }
}

const Given& Arguments::operator[](std::string_view name) const {
  const auto found = std::ranges::find(arguments_, name, &Given::name);
  ensure(found != arguments_.end(), "a function reads only the parameters of its signature");
  return *found;
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& candidates) {
  std::string_view best;
  size_t fewest = word.size() > 4 ? 3 : 2;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() >= word.size() + fewest || word.size() >= candidate.size() + fewest) continue;
    const size_t distance = edit_distance(word, candidate);
    if (distance >= fewest) continue;
    best = candidate;
    fewest = distance;
  }
  return best.empty() ? "" : fmt::format("did you mean '{}'?", best);
}

}  // namespace fusestep::python
