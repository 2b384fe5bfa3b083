#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/frontend/python/interpreter.h"
#include "engine/support/containers.h"

namespace fusestep::python {
namespace {

/// Libraries that scripts use around a fusion, and whose functions leave their arguments alone.
constexpr auto kHarmlessModules =
    std::to_array<std::string_view>({"argparse", "copy", "gc", "json", "logging", "numpy", "os", "pprint",
                                     "sys", "time", "timeit", "traceback", "typing", "unittest", "warnings"});

}  // namespace

Interpreter::Interpreter() : builtins(make<Scope>(nullptr)), globals(make<Scope>(builtins)) {
  globals->variables["__name__"] = text("__main__");
  install_builtins(*this);
}

void Interpreter::run(const Node& module) {
  Frame top{globals, globals};
  const Scoped frame(frame_, &top);
  const Scoped no_doubt(doubt, nullptr);
  if (execute(module) == Flow::Next) return;
  throw bad_input("syntax error: this statement has no function or loop to leave", position,
                  "check its indentation");
}

Interpreter::Flow Interpreter::execute(const Node& node) {
  if (node.position.known()) position = node.position;
  const auto level = descend();
  switch (node.kind) {
    case Syntax::Block:
      for (const Node& statement : node.children) {
        if (const Flow flow = execute(statement); flow != Flow::Next) return flow;
      }
      break;
    case Syntax::Assign: {
      const Value value = evaluate(node.children.back());
      for (size_t index = 0; index + 1 < node.children.size(); ++index) assign(node[index], value, true);
      break;
    }
    case Syntax::Augmented: execute_augmented(node); break;
    case Syntax::If: return execute_if(node);
    case Syntax::For:
    case Syntax::While: return execute_loop(node);
    case Syntax::With: return execute_with(node);
    case Syntax::Try: return execute_try(node);
    case Syntax::Def: bind(node.text, decorate(make_function(node), node[2])); break;
    case Syntax::Class: bind(node.text, decorate(make_class(node), node[2])); break;
    case Syntax::Import: execute_import(node); break;
    case Syntax::Return: frame_->result = evaluate(node[0]); return Flow::Return;
    case Syntax::Break: return Flow::Break;
    case Syntax::Continue: return Flow::Continue;
    case Syntax::Raise:
      // One that depends on something unknown is a check, and the script is taken to pass it.
      if (doubt == nullptr) throw Raised(node.position);
      break;
    case Syntax::Delete: {
      const Scoped in_doubt(doubt, unevaluated("something that 'del' changed")->reason);
      assign(node[0], make<Opaque>(*doubt), false);
      break;
    }
    case Syntax::Field: break;
    case Syntax::Outer: declare_outer(node); break;
    case Syntax::Call: evaluate_call(node, true); break;
    default: evaluate(node);
  }
  return Flow::Next;
}

/// Runs a block that Python may or may not run. If it jumps, what it jumps over stays in doubt.
void Interpreter::perhaps(const Error& reason, const Node& block) {
  const Error* before = std::exchange(doubt, &reason);
  const Flow flow = execute(block);
  if (flow == Flow::Return) frame_->may_have_returned = &reason;
  if (flow == Flow::Break || flow == Flow::Continue) frame_->may_have_left_loop = &reason;
  doubt = before;
  if (doubt == nullptr) doubt = frame_->may_have_returned;
  if (doubt == nullptr) doubt = frame_->may_have_left_loop;
}

Interpreter::Flow Interpreter::execute_if(const Node& node) {
  const Value decision = decide(evaluate(node[0]));
  const auto* unknown = as<Opaque>(decision);
  if (unknown == nullptr) return execute(node[truth_of(decision) ? 1 : 2]);
  perhaps(*unknown->reason, node[1]);
  perhaps(*unknown->reason, node[2]);
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute_loop(const Node& node) {
  const bool is_for = node.kind == Syntax::For;
  const Node& body = node[is_for ? 2 : 1];
  const Node& otherwise = node.children.back();
  const Given source{is_for ? evaluate(node[1]) : Value{}, node[1].position};
  const Error* doubt_before = doubt;
  const Error* enclosing_loop = std::exchange(frame_->may_have_left_loop, nullptr);

  Flow flow = Flow::Next;
  for (int round = 0; flow != Flow::Break && flow != Flow::Return; ++round) {
    const auto has_item = [&] { return Value(round < length(source.object<Collection>("a list").items())); };
    const Value goes_on = is_for ? attempt(has_item) : decide(evaluate(node[0]));
    if (auto* unknown = as<Opaque>(goes_on)) {
      if (is_for) assign(node[0], as<Opaque>(source.value) != nullptr ? source.value : goes_on, false);
      perhaps(*unknown->reason, body);
      frame_->may_have_left_loop = unknown->reason;
      break;
    }
    if (!truth_of(goes_on)) break;
    if (is_for) assign(node[0], as<Collection>(source.value)->items()[round], false);
    flow = execute(body);
    if (!is_for && (frame_->may_have_left_loop != nullptr || frame_->may_have_returned != nullptr)) {
      // The way out cannot be evaluated. One more round, now in doubt, marks all that the loop changes.
      perhaps(*doubt, body);
      break;
    }
  }
  const Error* may_have_broken = std::exchange(frame_->may_have_left_loop, enclosing_loop);
  doubt = doubt_before != nullptr ? doubt_before : frame_->may_have_returned;
  if (flow == Flow::Return) return flow;
  if (flow == Flow::Break) return Flow::Next;
  if (may_have_broken == nullptr) return execute(otherwise);
  perhaps(*may_have_broken, otherwise);
  return Flow::Next;
}

Interpreter::Flow Interpreter::execute_with(const Node& node) {
  const Value manager = evaluate(node[0]);
  const Value entered = call(attribute(manager, "__enter__"), {{}, {}, node.position, "__enter__"});
  if (node[1].present()) assign(node[1], entered, false);
  const Flow flow = execute(node[2]);
  call(attribute(manager, "__exit__"), {std::vector<Given>(3), {}, node.position, "__exit__"});
  return flow;
}

Interpreter::Flow Interpreter::execute_try(const Node& node) {
  Flow flow = Flow::Next;
  try {
    flow = execute_guarded(node);
  } catch (const Raised&) {
    execute(node[3]);
    throw;
  }
  const Flow last = execute(node[3]);
  return last == Flow::Next ? flow : last;
}

/// Exceptions have no types here, so which handler runs is certain only for a `raise` with a single one.
Interpreter::Flow Interpreter::execute_guarded(const Node& node) {
  const std::vector<Node>& handlers = node[1].children;
  const int failures_before = failures;
  Flow flow = Flow::Next;
  bool raised = false;
  try {
    flow = execute(node[0]);
  } catch (const Raised&) {
    if (handlers.empty()) throw;
    raised = true;
  }
  if (raised || failures != failures_before) {
    for (const Node& handler : handlers) {
      position = handler.position;
      Opaque* exception = unevaluated("whether an exception is raised");
      if (!handler.text.empty()) bind(handler.text, exception);
      if (raised && handlers.size() == 1) return execute(handler);
      perhaps(*exception->reason, handler);
    }
  }
  return raised || flow != Flow::Next ? flow : execute(node[2]);
}

void Interpreter::execute_augmented(const Node& node) {
  const Node& target = node[0];
  const std::string symbol = node.text + "=";
  if (target.kind != Syntax::Attribute && target.kind != Syntax::Subscript) {
    return assign(target, operate({symbol, evaluate(target), evaluate(node[1]), node.position}), true);
  }
  const Value owner = evaluate(target[0]);
  const bool is_item = target.kind == Syntax::Subscript;
  const Given index{is_item ? evaluate(target[1]) : Value{}, target[1].position};
  const Value old = is_item ? subscript(owner, index) : attribute(owner, target[1].text);
  store(target, owner, index, operate({symbol, old, evaluate(node[1]), node.position}));
}

Value Interpreter::module_named(const std::string& path) {
  if (const auto found = modules.find(path); found != modules.end()) return found->second;
  const size_t dot = path.find('.');
  const std::string root = path.substr(0, dot);
  if (!modules.contains(root)) {
    Opaque* unknown = unevaluated(fmt::format("the module '{:.100}'", path));
    unknown->harmless = contains(kHarmlessModules, root);
    return unknown;
  }
  Value module = modules.at(root);
  for (size_t start = dot; start != std::string::npos;) {
    const size_t end = path.find('.', start + 1);
    module = attribute(module, path.substr(start + 1, end - start - 1));
    start = end;
  }
  return module;
}

void Interpreter::execute_import(const Node& node) {
  const Value module = module_named(node.text);
  const std::string& name = node[0].text;
  if (name == "*") {
    const auto* known = as<Namespace>(module);
    if (known == nullptr) star_import_ = node.text.substr(0, 100);
    if (known == nullptr) return;
    for (const auto& [member, value] : known->members) bind(member, value);
    return;
  }
  const Value value = node[1].present() ? attribute(module, node[1].text) : module;
  // Test suites pass on names such as FusionDefinition from modules of their own.
  const auto predefined = as<Opaque>(value) == nullptr ? std::nullopt : find(builtins, node[1].text);
  const bool is_class = predefined && !node[1].text.empty() && std::isupper(node[1].text[0] & 0x7F) != 0;
  bind(name, is_class ? *predefined : value);
}

void Interpreter::declare_outer(const Node& node) {
  for (const Node& name : node.children) {
    charge(4);
    Scope* home = frame_->scope == globals || node.text == "global" ? globals : frame_->scope->parent;
    while (home != globals && !home->variables.contains(name.text)) home = home->parent;
    frame_->scope->outer[name.text] = home;
  }
}

void Interpreter::assign(const Node& target, Value value, bool names_it) {
  auto* object = names_it ? as<Object>(value) : nullptr;
  if (target.kind == Syntax::Name) {
    if (object != nullptr && target.text != "_") object->named(target.text);
    bind(target.text, value);
  } else if (target.kind == Syntax::Attribute) {
    if (object != nullptr) object->named(target[1].text);
    store(target, evaluate(target[0]), {}, value);
  } else if (target.kind == Syntax::Subscript) {
    const Value owner = evaluate(target[0]);
    store(target, owner, {evaluate(target[1]), target[1].position}, value);
  } else {
    unpack(target, value, names_it);
  }
}

void Interpreter::unpack(const Node& target, Value value, bool names_it) {
  const auto level = descend();
  if (target.kind == Syntax::Star) return assign(target[0], value, names_it);
  const int count = length(target.children);
  const int star = static_cast<int>(std::ranges::find(target.children, Syntax::Star, &Node::kind) -
                                    target.children.begin());
  std::vector<Value> items;
  const Value failure = as<Opaque>(value) != nullptr ? value : attempt([&] {
    items = Given{value, target.position}.values();
    charge(length(items));
    if (star < count ? length(items) < count - 1 : length(items) != count) {
      throw bad_input(fmt::format("{} values cannot be unpacked into {} names", items.size(), count),
                      target.position);
    }
    if (star == count) return Value{};
    const auto first = items.begin() + star;
    const auto last = items.end() - (count - 1 - star);
    const Value rest = list({first, last});
    items.insert(items.erase(first, last), rest);
    return Value{};
  });
  for (int index = 0; index < count; ++index)
    assign(target[index], is_none(failure) ? items[index] : failure, names_it);
}

/// Sets an attribute or an item. Where that cannot be followed, the owner is spoiled.
void Interpreter::store(const Node& target, Value owner, const Given& index, Value value) {
  auto* object = as<Object>(owner);
  if (object == nullptr) return;
  position = target.position;
  charge(4);
  if (target.kind == Syntax::Attribute) {
    if (object->set_attribute(target[1].text, doubt != nullptr ? doubted(value) : value)) return;
  }
  auto* collection = target.kind == Syntax::Subscript ? as<Collection>(owner) : nullptr;
  try {
    if (doubt != nullptr) return object->spoil(*doubt);
    if (collection != nullptr) return collection->set_item(*this, index, value);
    object->spoil(*unevaluated("this assignment to a part of " + object->description())->reason);
  } catch (const Error& error) {
    object->spoil(keep(error));
  }
}

void Interpreter::bind(const std::string& name, Value value) {
  charge(2);
  const auto outer = frame_->scope->outer.find(name);
  Scope* home = outer == frame_->scope->outer.end() ? frame_->scope : outer->second;
  Value& variable = home->variables[name];
  variable = doubt != nullptr ? doubted(value, variable) : value;
}

/// Stands for what may be `value` and may still be `before`.
Value Interpreter::doubted(Value value, Value before) {
  auto* result = make<Opaque>(*doubt);
  result->may_alias(value);
  result->may_alias(before);
  std::vector<Object*> distinct;
  charge(length(result->aliases) * std::int64_t{length(result->aliases)} / 16);
  for (Object* alias : result->aliases) add_once(distinct, alias);
  result->aliases = std::move(distinct);
  result->harmless = as<Opaque>(value) != nullptr && as<Opaque>(value)->harmless && result->aliases.empty();
  return result;
}

}  // namespace fusestep::python
