#include "engine/frontend/python/value.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/frontend/python/runtime.h"
#include "engine/support/containers.h"

namespace fusestep::python {

std::optional<std::int64_t> as_integer(Value value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  return std::nullopt;
}

std::optional<double> as_real(Value value) {
  if (const auto integer = as_integer(value)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

std::string description_of(Value value) {
  if (const auto* object = as<Object>(value)) return object->description();
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "True" : "False";
  if (const auto integer = as_integer(value)) return fmt::format("the integer {}", *integer);
  return is_none(value) ? "None" : fmt::format("the float {}", std::get<double>(value));
}

void require_known(Value value) {
  if (const auto* opaque = as<Opaque>(value)) throw Error(*opaque->reason);
}

bool truth_of(Value value) {
  require_known(value);
  const auto* object = as<Object>(value);
  if (object == nullptr) return as_real(value).value_or(0) != 0;
  if (const auto truth = object->truth()) return *truth;
  throw unsupported(
      fmt::format("whether {} is true is not known while the script is read", object->description()));
}

Opaque* Opaque::derived(Runtime& runtime) const {
  runtime.charge(length(aliases));
  auto* result = runtime.make<Opaque>(*reason);
  result->aliases = aliases;
  result->harmless = harmless;
  return result;
}

std::optional<Value> Opaque::attribute(Runtime& runtime, const std::string& name) {
  if (const auto found = runtime.assumed_methods.find(name); found != runtime.assumed_methods.end()) {
    return found->second;
  }
  Opaque* result = derived(runtime);
  result->member = name;
  return result;
}

std::optional<Value> Opaque::call(Runtime& runtime, const Call& call) {
  for (Object* alias : aliases) {
    if (alias->changed_by(member)) alias->spoil(*reason);
  }
  if (!harmless && !member.starts_with("assert")) runtime.expose(call, *reason);
  return derived(runtime);
}

std::optional<Value> Opaque::item(Runtime& runtime, const Given& /*index*/) { return derived(runtime); }

void Opaque::spoil(const Error& why) {
  for (Object* alias : aliases) alias->spoil(why);
}

void Opaque::may_alias(Value value) {
  if (const auto* other = as<Opaque>(value)) {
    aliases.insert(aliases.end(), other->aliases.begin(), other->aliases.end());
  } else if (auto* object = as<Object>(value)) {
    aliases.push_back(object);
  }
}

std::optional<Value> Text::attribute(Runtime& runtime, const std::string& name) {
  return runtime.unevaluated(fmt::format("the method '{}' of a string", name));
}

Slice::Range Slice::over(std::int64_t size) const {
  const std::int64_t step = is_none(step_) ? 1 : Given{step_}.small_integer();
  if (step == 0) throw bad_input("the step of a slice cannot be 0");
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = lowest + size;
  const auto bound = [&](Value given, std::int64_t fallback) {
    if (is_none(given)) return fallback;
    const std::int64_t index = Given{given}.integer();
    return std::clamp(index < 0 ? index + size : index, lowest, highest);
  };
  const std::int64_t start = bound(start_, step > 0 ? lowest : highest);
  const std::int64_t stop = bound(stop_, step > 0 ? highest : lowest);
  const std::int64_t span = step > 0 ? stop - start : start - stop;
  return {start, span > 0 ? (span - 1) / std::abs(step) + 1 : 0, step};
}

}  // namespace fusestep::python
