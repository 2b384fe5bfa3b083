#pragma once

#include <string>
#include <vector>

#include "engine/frontend/python/classes.h"
#include "engine/frontend/python/runtime.h"
#include "engine/frontend/python/syntax.h"

namespace fusestep::python {

/// A `raise` statement on its way to a handler.
struct Raised : std::exception {
  explicit Raised(SourcePosition where) : position(where) {}
  SourcePosition position;
};

/// Walks the syntax tree of a script, as far as that is possible without its libraries.
///
/// Nothing that fails or is unknown stops it. The expression becomes Opaque, what it may have changed is
/// spoiled, and code that depends on it runs in doubt (see `Runtime::doubt`). So a script's eager reference
/// code does no harm, and yet no value is ever taken for something that it may not be. Only LimitExceeded and
/// Raised are thrown.
class Interpreter : public Runtime {
 public:
  Interpreter();

  /// `module` must outlive the interpreter. A `return` or `break` at its top level is bad input.
  void run(const Node& module);
  Value invoke(Function& function, const Call& call);

  /// From the innermost scope outwards; nothing if no scope has it.
  static std::optional<Value> find(const Scope* scope, std::string_view name);

  Members modules;  ///< By their full, dotted names. Importing any other gives an Opaque value.
  Scope* builtins;
  Scope* globals;
  std::vector<Function*> functions;  ///< Every `def`, and lambda without parameters, so far.

 private:
  enum class Flow : std::uint8_t { Next, Break, Continue, Return };

  struct Frame {
    Scope* scope = nullptr;    ///< Where names are bound.
    Scope* closure = nullptr;  ///< What the functions defined here can see.
    Function* function = nullptr;
    Value self;
    Value result;
    const Error* may_have_returned = nullptr;
    const Error* may_have_left_loop = nullptr;
  };

  // expressions.cpp
  Value evaluate(const Node& node);
  Value evaluate_kind(const Node& node);
  Value variable(const Node& node);
  Value format(const Node& node);
  Value display(const Node& node);
  void add_entry(Collection& collection, const Node& entry);
  Value comprehension(const Node& node);
  void comprehend(const Node& node, size_t clause, Collection& collection);
  Value subscript(Value owner, const Given& index);
  Value compare(const Node& node);
  Value choose(const Node& node);
  Value decide(Value condition);

  // calls.cpp
  Value evaluate_call(const Node& node, bool discarded);
  void add_argument(Call& call, const Node& argument);
  void bind_parameters(const Function& function, const Call& call, Scope& scope);
  Function* make_function(const Node& node);
  Value make_class(const Node& node);
  Value decorate(Value definition, const Node& decorators);
  Value super();

  // statements.cpp
  Flow execute(const Node& node);
  void perhaps(const Error& reason, const Node& block);
  Flow execute_if(const Node& node);
  Flow execute_loop(const Node& node);
  Flow execute_with(const Node& node);
  Flow execute_try(const Node& node);
  Flow execute_guarded(const Node& node);
  void execute_augmented(const Node& node);
  void execute_import(const Node& node);
  void declare_outer(const Node& node);
  Value module_named(const std::string& path);
  void assign(const Node& target, Value value, bool names_it);
  void unpack(const Node& target, Value value, bool names_it);
  void store(const Node& target, Value owner, const Given& index, Value value);
  void bind(const std::string& name, Value value);
  Value doubted(Value value, Value before = {});

  Frame* frame_ = nullptr;
  std::string star_import_;  ///< An unknown module that may have defined any name.
};

/// Adds Python's built-in functions, and what is known here of its own modules and of `pytest`.
void install_builtins(Interpreter& interpreter);

/// A module whose other members are not evaluated.
Value library(Runtime& runtime, const std::string& name, Members members);
Value pytest_module(Runtime& runtime);

}  // namespace fusestep::python
