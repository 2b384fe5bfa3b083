#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/frontend/python/runtime.h"
#include "engine/frontend/python/syntax.h"

namespace fusestep::python {

class Class;
class Instance;
class Interpreter;

/// The variables of a module, a call, a class body or a comprehension.
class Scope : public Object {
 public:
  explicit Scope(Scope* enclosing) : parent(enclosing) {}

  [[nodiscard]] std::string description() const override { return "a scope"; }

  Scope* parent;
  Members variables;
  std::map<std::string, Scope*> outer;  ///< Where its `global` and `nonlocal` names live.
};

/// A `def` or a lambda of the script.
class Function : public Object {
 public:
  Function(Interpreter& interpreter, const Node& definition, Scope* enclosing)
      : node(&definition), closure(enclosing), interpreter_(&interpreter) {}

  [[nodiscard]] std::string description() const override { return "a function"; }
  std::optional<Value> call(Runtime& runtime, const Call& call) override;
  [[nodiscard]] const std::vector<Node>& parameters() const { return (*node)[0].children; }

  const Node* node;
  Scope* closure;
  Members defaults;
  Class* owner = nullptr;  ///< Of a method.
  bool is_static = false;
  bool called = false;
  bool running = false;

 private:
  Interpreter* interpreter_;
};

class Class : public Object {
 public:
  explicit Class(std::string title) : name(std::move(title)) {}

  [[nodiscard]] std::string description() const override { return "the class " + name; }
  std::optional<Value> attribute(Runtime& runtime, const std::string& member) override;
  bool set_attribute(const std::string& member, Value value) override;
  std::optional<Value> call(Runtime& runtime, const Call& call) override;

  /// An instance whose `__init__` has not run.
  Instance* instantiate(Runtime& runtime);

  /// Takes over what `base` has and no earlier base had.
  void inherit(Runtime& runtime, Value base);

  /// Makes what it annotates the parameters of its constructor, as in a dataclass or a named tuple.
  void make_record(Runtime& runtime);

  std::string name;
  Members members;
  Members inherited;
  std::vector<std::string> annotated;  ///< By its own body, in order.
  std::vector<std::string> fields;     ///< Of a record, with those of its bases first.
  Opaque* unknown_base = nullptr;      ///< It supplies whatever else is asked of an instance.

  /// Set by a native class: makes the object that stands behind each instance.
  std::function<Object*(Instance&)> make_core;
};

class Instance : public Object {
 public:
  explicit Instance(Class& its_class) : type(&its_class) {}

  [[nodiscard]] std::string description() const override { return "a " + type->name; }
  std::optional<Value> attribute(Runtime& runtime, const std::string& name) override;
  bool set_attribute(const std::string& name, Value value) override;
  std::optional<Value> call(Runtime& runtime, const Call& call) override;
  [[nodiscard]] std::vector<Value> contents() const override;
  void spoil(const Error& reason) override;

  /// What `super()` finds in a method of `from`.
  std::optional<Value> inherited_attribute(Runtime& runtime, const Class& from, const std::string& name);

  /// The constructor that `from` has without defining or inheriting one.
  void initialize(Runtime& runtime, const Class& from, const Call& call);

  Class* type;
  Object* core = nullptr;

 private:
  Value bound(Runtime& runtime, Value member);

  Members attributes_;
  const Error* spoiled_ = nullptr;  // If so, only methods and what has been assigned since are known.
};

}  // namespace fusestep::python
