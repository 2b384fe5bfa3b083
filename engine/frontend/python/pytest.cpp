// A parametrized test is read with its first case, which becomes the default of its parameters.

#include "engine/frontend/python/interpreter.h"
#include "engine/support/containers.h"

namespace fusestep::python {
namespace {

/// What `pytest.param` returns.
class TestCase : public Collection {
 public:
  explicit TestCase(std::vector<Value> arguments) : Collection(Kind::Tuple, std::move(arguments)) {}
};

Value test_case(Runtime& runtime, const Call& call) {
  std::vector<Value> arguments;
  for (const Given& each : call.positional) arguments.push_back(each.value);
  return runtime.make<TestCase>(std::move(arguments));
}

/// From "m, n" or ("m", "n").
std::vector<std::string> parameter_names(Runtime& runtime, const Given& given) {
  std::vector<std::string> names;
  for (const Given& part : as<Text>(given.value) != nullptr ? std::vector{given} : given.items()) {
    runtime.charge(4 + 4 * length(part.text()));
    names.emplace_back();
    for (const char c : part.text()) {
      if (c == ',') names.emplace_back();
      if (c != ',' && c != ' ') names.back() += c;
    }
  }
  std::erase(names, "");
  return names;
}

Members first_case(Runtime& runtime, const Call& marking) {
  const Arguments a(marking, "argnames, argvalues, **");
  const std::vector<std::string> names = parameter_names(runtime, a["argnames"]);
  const bool is_bare = names.size() == 1 && as<Text>(a["argnames"].value) != nullptr;
  std::vector<Value> values;
  const Value failure = runtime.attempt([&] {
    if (a["argvalues"].items().empty()) throw a["argvalues"].mismatch("a list of cases");
    const Given first = a["argvalues"].items()[0];
    values = is_bare && as<TestCase>(first.value) == nullptr ? std::vector{first.value} : first.values();
    if (values.size() != names.size()) throw first.mismatch("a case with one value for each name");
    return Value{};
  });
  Members arguments;
  for (size_t index = 0; index < names.size(); ++index)
    arguments[names[index]] = is_none(failure) ? values[index] : failure;
  return arguments;
}

/// Marks a test, or all those of a class.
Value parametrize(Runtime& runtime, const Call& marking) {
  return runtime.function([&runtime, arguments = first_case(runtime, marking)](const Call& call) {
    const Value marked = Arguments(call, "test")["test"].value;
    const auto* tests = as<Class>(marked);
    for (const auto& [title, member] : tests != nullptr ? tests->members : Members{{"", marked}}) {
      runtime.charge(4 + 4 * length(arguments));
      auto* test = as<Function>(member);
      if (test == nullptr || (tests != nullptr && !title.starts_with("test"))) continue;
      for (const auto& [name, value] : arguments) test->defaults[name] = value;
    }
    return marked;
  });
}

}  // namespace

Value pytest_module(Runtime& runtime) {
  const Value mark = runtime.function([&runtime](const Call& call) { return parametrize(runtime, call); });
  const Value param = runtime.function([&runtime](const Call& call) { return test_case(runtime, call); });
  return library(runtime, "pytest",
                 {{"mark", library(runtime, "pytest.mark", {{"parametrize", mark}})}, {"param", param}});
}

}  // namespace fusestep::python
