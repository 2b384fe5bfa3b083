#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/frontend/python/interpreter.h"
#include "engine/support/containers.h"

namespace fusestep::python {

Value Interpreter::evaluate_call(const Node& node, bool discarded) {
  const Node& target = node[0];
  if (target.kind == Syntax::Name && target.text == "super") return super();
  const Value callee = evaluate(target);
  Call arguments{
      {}, {}, node.position, target.kind == Syntax::Attribute ? target[1].text : target.text, discarded};
  const Value failure = attempt([&] {
    for (size_t index = 1; index < node.children.size(); ++index) add_argument(arguments, node[index]);
    return Value{};
  });
  const auto* unknown = as<Opaque>(failure);
  if (unknown == nullptr) return call(callee, arguments);

  // Some arguments could not be unpacked, so the call may do anything that the callee can.
  const Scoped in_doubt(doubt, unknown->reason);
  call(callee, arguments);
  return failure;
}

void Interpreter::add_argument(Call& call, const Node& argument) {
  if (argument.kind == Syntax::Keyword) {
    call.keywords.push_back({evaluate(argument[0]), argument[0].position, argument.text});
  } else if (argument.kind == Syntax::Star) {
    const std::vector<Given> items = Given{evaluate(argument[0]), argument.position}.items();
    charge(4 * std::int64_t{length(items)});
    call.positional.insert(call.positional.end(), items.begin(), items.end());
  } else if (argument.kind == Syntax::DoubleStar) {
    const Given given{evaluate(argument[0]), argument.position};
    const auto& table = given.object<Collection>("a dict");
    if (table.kind != Collection::Kind::Dict) throw given.mismatch("a dict");
    for (int index = 0; index < length(table.items()); ++index) {
      const Given key{table.items()[index], argument.position};
      const std::string& name = key.text();
      charge(4 + length(name));
      call.keywords.push_back({table.values()[index], argument.position, name});
    }
  } else {
    call.positional.push_back({evaluate(argument), argument.position});
  }
}

void Interpreter::bind_parameters(const Function& function, const Call& call, Scope& scope) {
  const auto refuse = [&](const std::string& complaint, SourcePosition where) {
    return bad_input(fmt::format("{} {}", function.node->text, complaint), where,
                     fmt::format("it is defined on line {}", function.node->position.line));
  };
  charge(length(function.parameters()) * std::int64_t{4 + length(call.keywords)});
  auto next = call.positional.begin();
  std::vector<Given> keywords = call.keywords;
  for (const Node& parameter : function.parameters()) {
    Value& variable = scope.variables[parameter.text];
    const auto keyword = std::ranges::find(keywords, parameter.text, &Given::name);
    if (parameter.kind == Syntax::Star) {
      std::vector<Value> rest;
      for (; next != call.positional.end(); ++next) rest.push_back(next->value);
      variable = tuple(std::move(rest));
    } else if (parameter.kind == Syntax::DoubleStar) {
      auto* rest = make<Collection>(Collection::Kind::Dict);
      for (const Given& each : std::exchange(keywords, {})) rest->add(*this, text(each.name), each.value);
      variable = rest;
    } else if (next != call.positional.end()) {
      variable = next++->value;
    } else if (keyword != keywords.end()) {
      variable = keyword->value;
      keywords.erase(keyword);
    } else if (function.defaults.contains(parameter.text)) {
      variable = function.defaults.at(parameter.text);
    } else {
      throw refuse(fmt::format("is missing the argument '{}'", parameter.text), call.position);
    }
  }
  if (next != call.positional.end()) throw refuse("is given too many arguments", next->position);
  if (!keywords.empty())
    throw refuse(fmt::format("cannot take '{}'", keywords[0].name), keywords[0].position);
}

Value Interpreter::invoke(Function& function, const Call& call) {
  // In doubt every branch runs, so recursion would never end.
  if (doubt != nullptr && function.running) return make<Opaque>(*doubt);
  function.called = true;
  auto* scope = make<Scope>(function.closure);
  try {
    bind_parameters(function, call, *scope);
  } catch (const Error& error) {
    expose(call, doubt != nullptr ? *doubt : keep(error));
    throw;
  }
  Frame inner{scope, scope, &function, call.positional.empty() ? Value{} : call.positional[0].value};
  const Scoped frame(frame_, &inner);
  const Scoped running(function.running, true);
  const Scoped same_doubt(doubt, doubt);
  execute((*function.node)[1]);
  return inner.may_have_returned != nullptr ? doubted(inner.result) : inner.result;
}

Function* Interpreter::make_function(const Node& node) {
  auto* function = make<Function>(*this, node, frame_->closure);
  for (const Node& parameter : function->parameters()) {
    charge(4);
    if (parameter[0].present()) function->defaults[parameter.text] = evaluate(parameter[0]);
  }
  if (node.kind == Syntax::Def || function->parameters().empty()) functions.push_back(function);
  return function;
}

Value Interpreter::make_class(const Node& node) {
  auto* type = make<Class>(node.text);
  for (const Node& base : node[0].children) {
    if (base.kind != Syntax::Keyword) type->inherit(*this, evaluate(base));
  }
  Frame body{make<Scope>(frame_->scope), frame_->closure};
  const Scoped frame(frame_, &body);
  const Scoped same_doubt(doubt, doubt);
  execute(node[1]);
  type->members = body.scope->variables;
  for (const Node& statement : node[1].children) {
    if (statement.kind == Syntax::Field) type->annotated.push_back(statement.text);
  }
  if (type->unknown_base != nullptr && type->unknown_base->member == "NamedTuple" && type->fields.empty())
    type->make_record(*this);
  for (const auto& [name, member] : type->members) {
    if (auto* method = as<Function>(member)) method->owner = type;
  }
  return type;
}

/// Unknown decorators mark or skip tests, and are taken to leave the definition as it is.
Value Interpreter::decorate(Value definition, const Node& decorators) {
  for (const Node& each : std::views::reverse(decorators.children)) {
    const Value decorator = evaluate(each);
    if (as<Opaque>(decorator) != nullptr) continue;
    definition = call(decorator, {{{definition, each.position}}, {}, each.position, "the decorator"});
  }
  return definition;
}

Value Interpreter::super() {
  auto* self = as<Instance>(frame_->self);
  const Class* owner = frame_->function == nullptr ? nullptr : frame_->function->owner;
  if (self == nullptr || owner == nullptr) return unevaluated("super() outside a method");
  return make<Namespace>("super()", Members{}, [this, self, owner](const std::string& name) {
    return self->inherited_attribute(*this, *owner, name);
  });
}

}  // namespace fusestep::python
