#include "engine/frontend/script.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/frontend/nvfuser/module.h"
#include "engine/frontend/nvfuser/recorder.h"
#include "engine/frontend/other_formats.h"
#include "engine/frontend/paste.h"
#include "engine/frontend/python/parser.h"
#include "engine/frontend/torch/tensor.h"

namespace fusestep {
namespace {

using nvfuser::Definition;
using python::as;
using python::Function;
using python::Node;
using python::Syntax;
using python::Value;

constexpr size_t kMostBytes = size_t{8} << 20;

/// Whether it is like `def fusion(fd: FusionDefinition)`.
bool takes_definition(const Function& function) {
  if (function.parameters().empty() || function.owner != nullptr) return false;
  const Node& first = function.parameters()[0];
  return first.text == "fd" || mentions(first[1], {"FusionDefinition"}) ||
         (mentions((*function.node)[1], {"add_output"}) &&
          !mentions((*function.node)[1], {"FusionDefinition", "exec_nvfuser"}));
}

/// Runs a script, and then as much of what it left uncalled as it takes to find a fusion.
class Reader {
 public:
  Reader(std::uint64_t seed, const std::stop_token& stop) : modules_(interpreter_) {
    interpreter_.stop = stop;
    modules_.seed = seed;
    interpreter_.modules["torch"] = interpreter_.builtins->variables["torch"] =
        torch::make_module(interpreter_);
    interpreter_.builtins->variables["math"] = interpreter_.modules.at("math");
  }

  Script read(const Node& module, std::vector<Note> notes) {
    notes_ = std::move(notes);
    try {
      interpret(module);
      Script script = chosen()->finish();
      script.notes.insert(script.notes.begin(), notes_.begin(), notes_.end());
      return script;
    } catch (const Error& error) {
      if (chosen() == nullptr || chosen()->builder.is_full()) throw;
      Graph defined = chosen()->graph_before_failure();
      if (defined.tensors.size() == 0) throw;
      throw UnfinishedScript(error, std::move(defined));
    }
  }

  listing::Listing list(const Node& module, const nvfuser::ScriptText& text) {
    modules_.recorded = &text;
    interpret(module);
    return chosen()->recorder->finish(chosen()->executions());
  }

 private:
  void interpret(const Node& module) {
    try {
      interpreter_.run(module);
      if (chosen() == nullptr) run_uncalled();
      if (chosen() != nullptr && modules_.executed.empty()) execute_with_global_inputs(*chosen());
      if (chosen() != nullptr) run_tests_until_executed();
    } catch (const python::LimitExceeded& limit) {
      stop_at(limit.error);
    } catch (const python::Raised& raised) {
      stop_at(bad_input("the script raises an exception", raised.position,
                        "a fusion must be executed before it"));
    }
    if (chosen() == nullptr) throw no_fusion();
    note_other_fusions();
  }

  /// The first fusion to be executed, or else the first to be defined.
  [[nodiscard]] Definition* chosen() const {
    if (!modules_.executed.empty()) return modules_.executed[0];
    const auto found = std::ranges::find_if(modules_.definitions, &Definition::is_used);
    return found == modules_.definitions.end() ? nullptr : *found;
  }

  /// What goes wrong after the first execution does not spoil it.
  void stop_at(const Error& error) {
    if (modules_.executed.empty()) throw Error(error);
    notes_.push_back({fmt::format("reading stopped here: {}", error.what()), error.position});
  }

  /// Subclasses that were never executed come first, then tests, then bare definitions.
  void run_uncalled() {
    for (size_t index = 0; index < modules_.definitions.size() && chosen() == nullptr; ++index) {
      modules_.definitions[index]->complete();
    }
    for (const bool bare : {false, true}) {
      for (size_t index = 0; index < interpreter_.functions.size() && chosen() == nullptr; ++index) {
        Function& function = *interpreter_.functions[index];
        if (!function.called && takes_definition(function) == bare && may_define(function))
          call(function, bare);
      }
    }
  }

  void run_tests_until_executed() {
    for (size_t index = 0; index < interpreter_.functions.size() && modules_.executed.empty(); ++index) {
      Function& function = *interpreter_.functions[index];
      // One without parameters may have been handed to a benchmark.
      const bool can_be_called =
          is_entry(function) || (function.parameters().empty() && function.owner == nullptr);
      if (!function.called && can_be_called && !takes_definition(function) &&
          mentions((*function.node)[1], {"execute", "manual_execute", "validate", "manual_validate"}))
        call(function, false);
    }
  }

  [[nodiscard]] static bool is_entry(const Function& function) {
    return function.node->text.starts_with("test") || function.node->text == "main";
  }

  /// As unittest and pytest do before each test of a class.
  void set_up(const Function& test, const Value& instance) {
    const auto found = std::ranges::find_if(interpreter_.functions, [&](const Function* each) {
      return each->owner == test.owner && (each->node->text == "setUp" || each->node->text == "setup_method");
    });
    if (found == interpreter_.functions.end()) return;
    Function* const function = *found;
    python::Call call{{}, {}, function->node->position, function->node->text};
    call.positional.resize(function->parameters().size(), {instance});
    interpreter_.call(function, call);
  }

  [[nodiscard]] static bool may_define(const Function& function) {
    if (function.owner != nullptr && function.owner->make_core) return function.node->text == "definition";
    return is_entry(function) ||
           mentions((*function.node)[1], {"add_output", "exec_nvfuser", "FusionDefinition", "execute"});
  }

  void call(Function& function, bool bare) {
    const Node& node = *function.node;
    interpreter_.position = node.position;
    python::Call call{{}, {}, node.position, node.text, true};
    if (function.owner != nullptr && !function.is_static)
      call.positional.push_back({function.owner->instantiate(interpreter_)});
    if (bare) call.positional.push_back({modules_.new_definition()});
    for (size_t index = call.positional.size(); index < function.parameters().size(); ++index) {
      const Node& parameter = function.parameters()[index];
      if (parameter.kind != Syntax::Parameter || function.defaults.contains(parameter.text)) continue;
      const Error reason =
          bad_input(fmt::format("nothing calls {}, so '{}' has no value", node.text, parameter.text),
                    parameter.position, "call the function, or give the parameter a default");
      call.keywords.push_back({interpreter_.opaque(reason), parameter.position, parameter.text});
    }
    const bool is_subclass = function.owner != nullptr && function.owner->make_core;
    if (is_subclass) {
      interpreter_.call(interpreter_.attribute(call.positional[0].value, "__init__"),
                        {{}, {}, node.position, "__init__"});
      nvfuser::definition_of(call.positional[0].value)->complete();
    } else {
      if (function.owner != nullptr && !function.is_static) set_up(function, call.positional[0].value);
      interpreter_.call(&function, call);
    }
    if (chosen() == nullptr) return;
    const std::string name = node.kind == Syntax::Lambda ? "this lambda" : node.text;
    notes_.push_back({fmt::format("the script never calls {}, which is taken to give its fusion",
                                  is_subclass ? function.owner->name : name),
                      node.position});
  }

  void execute_with_global_inputs(Definition& definition) {
    definition.complete();
    const auto inputs = python::Interpreter::find(interpreter_.globals, "inputs");
    if (!inputs) return;
    definition.execute({*inputs, definition.position, "inputs"}, definition.position);
    notes_.push_back(
        {"the script never executes its fusion; the list named 'inputs' is used", definition.position});
  }

  void note_other_fusions() {
    const auto defined = std::ranges::count_if(modules_.definitions, &Definition::is_used);
    const bool any_called = std::ranges::any_of(interpreter_.functions, &Function::called);
    const auto uncalled = std::ranges::count_if(interpreter_.functions, [&](const Function* function) {
      return any_called && !function->called && function->closure == interpreter_.globals &&
             mentions((*function->node)[1], {"add_output"});
    });
    if (defined + uncalled < 2) return;
    notes_.push_back({fmt::format("the script has {} fusions; this one, the first to be {}, is read",
                                  defined + uncalled, modules_.executed.empty() ? "defined" : "executed"),
                      chosen()->position});
  }

  /// A variable that could not be evaluated is the likeliest cause.
  [[nodiscard]] Error no_fusion() const {
    const auto* unknown =
        as<python::Opaque>(python::Interpreter::find(interpreter_.globals, "fd").value_or(Value{}));
    if (unknown != nullptr) return *unknown->reason;
    return bad_input("the script defines no fusion", {1, 1},
                     "a script defines tensors and outputs inside 'with FusionDefinition() as fd:'");
  }

  python::Interpreter interpreter_;
  nvfuser::Modules modules_;
  std::vector<Note> notes_;
};

/// Inputs that are made up must not pass for those that the text seems to give.
void note_missed_execution(std::string_view text, Script& script) {
  if (script.graph.inputs.empty() || script.executions[0].position.known()) return;
  if (const SourcePosition missed = first_execution(text); missed.known())
    script.notes.push_back(
        {"this execution is not reached when the script is read, so its inputs are not used", missed});
}

/// Text that is not Python as a whole may still hold a pasted script.
Node parse_script(std::string_view text, std::vector<Note>& notes) {
  if (text.size() > kMostBytes) {
    throw bad_input(fmt::format("the script is past the limit of {} MiB", kMostBytes >> 20), {1, 1});
  }
  try {
    return python::parse(text);
  } catch (const Error&) {
    const std::optional<std::string> script = script_in_paste(text);
    if (!script) throw;
    Node module = python::parse(*script);
    const SourcePosition start = module.children.empty() ? module.position : module[0].position;
    notes.push_back({"the text is a pasted log or report; the script in it starts here", start});
    if (const SourcePosition other = definition_left_out(text, *script); other.known())
      notes.push_back({"the text defines tensors here too, outside the script that is read", other});
    return module;
  }
}

}  // namespace

Script read_script(std::string_view text, std::uint64_t seed, const std::stop_token& stop) try {
  std::vector<Note> notes;
  const Node module = parse_script(text, notes);
  Script script = Reader(seed, stop).read(module, std::move(notes));
  note_missed_execution(text, script);
  return script;
} catch (const Error&) {
  refuse_other_formats(text);
  throw;
}

listing::Listing listing::read_listing(std::string_view text, const std::stop_token& stop) {
  std::vector<Note> notes;
  const Node module = parse_script(text, notes);
  const nvfuser::ScriptText script_text(text, module);
  return Reader(0, stop).list(module, script_text);
}

}  // namespace fusestep
