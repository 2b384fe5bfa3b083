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
  if (member != "__init__") return std::nullopt;
  return runtime.function([this, &runtime](const Call& call) {
    auto* self = call.positional.empty() ? nullptr : as<Instance>(call.positional[0].value);
    if (self != nullptr) self->initialize(runtime, *this, call.without_first());
    return Value{};
  });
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
  runtime.charge(length(known->fields));
  fields.insert(fields.begin(), known->fields.begin(), known->fields.end());
}

void Class::make_record(Runtime& runtime) {
  for (const std::string& field : annotated) {
    runtime.charge(1 + length(fields));
    add_once(fields, field);
  }
  inherited.erase("__init__");
}

void Instance::initialize(Runtime& runtime, const Class& from, const Call& call) {
  if (core != nullptr) return;
  const auto give_up = [&] {
    spoil(*runtime.unevaluated("what the constructor of " + from.name + " does")->reason);
  };
  runtime.charge(std::int64_t{length(from.fields)} * length(call.keywords));
  if (call.positional.size() > from.fields.size()) return give_up();
  for (size_t index = 0; index < call.positional.size(); ++index) {
    // An unknown default, such as `field(init=False)`, may take no place among the arguments.
    if (as<Opaque>(type->attribute(runtime, from.fields[index]).value_or(Value{})) != nullptr)
      return give_up();
    attributes_[from.fields[index]] = call.positional[index].value;
  }
  for (const Given& keyword : call.keywords) {
    if (!contains(from.fields, keyword.name)) return give_up();
    attributes_[keyword.name] = keyword.value;
  }
  if (from.fields.empty() || !type->attribute(runtime, "__post_init__")) return;
  const Value result =
      runtime.call(runtime.attribute(this, "__post_init__"), {{}, {}, call.position, "__post_init__"});
  if (const auto* failure = as<Opaque>(result)) spoil(*failure->reason);
}

Value Instance::bound(Runtime& runtime, Value member) {
  const auto* function = as<Function>(member);
  if (function == nullptr || function->is_static) return member;
  return runtime.function(
      [this, member, &runtime](const Call& call) { return runtime.call(member, call.with_first(this)); });
}

std::optional<Value> Instance::attribute(Runtime& runtime, const std::string& name) {
  if (const auto found = attributes_.find(name); found != attributes_.end()) return found->second;
  if (spoiled_ != nullptr && as<Function>(type->attribute(runtime, name).value_or(Value{})) == nullptr) {
    // A base that is not known here may have a method of this name.
    if (type->unknown_base == nullptr || type->attribute(runtime, name))
      return runtime.make<Opaque>(*spoiled_);
  }
  if (const auto found = type->members.find(name); found != type->members.end())
    return bound(runtime, found->second);
  return inherited_attribute(runtime, *type, name);
}

std::optional<Value> Instance::inherited_attribute(Runtime& runtime, const Class& from,
                                                   const std::string& name) {
  if (const auto found = from.inherited.find(name); found != from.inherited.end())
    return bound(runtime, found->second);
  if (const auto found = core == nullptr ? std::nullopt : core->attribute(runtime, name)) return found;
  if (name == "__init__") {
    return runtime.function([this, &runtime, &from](const Call& call) {
      initialize(runtime, from, call);
      return Value{};
    });
  }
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
  if (core != nullptr) return core->spoil(reason);
  spoiled_ = &reason;
  attributes_.clear();
}

}  // namespace fusestep::python
