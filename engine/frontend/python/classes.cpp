#include "engine/frontend/python/classes.h"

#include "engine/frontend/python/interpreter.h"
#include "engine/support/containers.h"

namespace fusestep::python {

std::optional<Value> Function::call(Runtime& /*runtime*/, const Call& call) {
  return interpreter_->invoke(*this, call);
}

std::optional<Value> Class::attribute(Runtime& runtime, const std::string& member) {
  for (const Members* table : {&members, &inherited}) {
    if (const auto found = table->find(member); found != table->end()) return found->second;
  }
  if (member == "__init__") return runtime.function([](const Call&) { return Value{}; });
  return std::nullopt;
}

bool Class::set_attribute(const std::string& member, Value value) {
  members[member] = value;
  return true;
}

Instance* Class::instantiate(Runtime& runtime) {
  auto* instance = runtime.make<Instance>(*this);
  if (make_core) instance->core = make_core(*instance);
  return instance;
}

std::optional<Value> Class::call(Runtime& runtime, const Call& call) {
  Instance* instance = instantiate(runtime);
  const Value result = runtime.call(runtime.attribute(instance, "__init__"), call);
  if (const auto* failure = as<Opaque>(result)) instance->spoil(*failure->reason);
  return instance;
}

void Class::inherit(Runtime& runtime, Value base) {
  const auto* known = as<Class>(base);
  if (unknown_base == nullptr) unknown_base = known == nullptr ? as<Opaque>(base) : known->unknown_base;
  if (known == nullptr) return;
  runtime.charge(8 * (length(known->members) + length(known->inherited)));
  inherited.insert(known->members.begin(), known->members.end());
  inherited.insert(known->inherited.begin(), known->inherited.end());
  if (!make_core) make_core = known->make_core;
}

Value Instance::bound(Runtime& runtime, Value member) {
  const auto* function = as<Function>(member);
  if (function == nullptr || function->is_static) return member;
  return runtime.function(
      [this, member, &runtime](const Call& call) { return runtime.call(member, call.with_first(this)); });
}

std::optional<Value> Instance::attribute(Runtime& runtime, const std::string& name) {
  if (const auto found = attributes_.find(name); found != attributes_.end()) return found->second;
  if (const auto found = type->members.find(name); found != type->members.end())
    return bound(runtime, found->second);
  return inherited_attribute(runtime, *type, name);
}

std::optional<Value> Instance::inherited_attribute(Runtime& runtime, const Class& from,
                                                   const std::string& name) {
  if (const auto found = from.inherited.find(name); found != from.inherited.end())
    return bound(runtime, found->second);
  if (const auto found = core == nullptr ? std::nullopt : core->attribute(runtime, name)) return found;
  if (name == "__init__") return runtime.function([](const Call&) { return Value{}; });
  return from.unknown_base == nullptr ? std::nullopt : from.unknown_base->attribute(runtime, name);
}

bool Instance::set_attribute(const std::string& name, Value value) {
  attributes_[name] = value;
  return true;
}

std::optional<Value> Instance::call(Runtime& runtime, const Call& call) {
  const auto method = attribute(runtime, "__call__");
  return method ? std::optional(runtime.call(*method, call)) : std::nullopt;
}

std::vector<Value> Instance::contents() const {
  if (core != nullptr) return {core};
  std::vector<Value> values;
  for (const auto& [name, value] : attributes_) values.push_back(value);
  return values;
}

void Instance::spoil(const Error& reason) {
  if (core != nullptr) core->spoil(reason);
}

}  // namespace fusestep::python
