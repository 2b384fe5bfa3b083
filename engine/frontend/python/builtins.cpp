#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "engine/frontend/python/interpreter.h"
#include "engine/support/containers.h"
#include "engine/support/text.h"

namespace fusestep::python {
namespace {

using Body = Value (*)(Runtime&, const Call&);
using Table = std::initializer_list<std::pair<const char*, Body>>;

Given only(const Call& call) { return Arguments(call, "x")["x"]; }

Value call_with(Runtime& runtime, Value function, const std::vector<Value>& values, const Call& from) {
  Call call{{}, {}, from.position, "the function"};
  for (const Value value : values) call.positional.push_back({value, from.position});
  return runtime.call(function, call);
}

Value whole_number(double real) {
  if (!(std::abs(real) < 0x1p63)) throw bad_input(fmt::format("{} is no 64-bit integer", real));
  return static_cast<std::int64_t>(real);
}

Value rounded(const Call& call, double (*round)(double)) {
  const Given x = only(call);
  return as_integer(x.value) ? Value(x.integer()) : whole_number(round(x.real()));
}

template <typename Number>
Number parsed(const Given& given) {
  std::string_view digits = given.text();
  if (digits.starts_with('+')) digits.remove_prefix(1);
  Number number{};
  const auto [end, status] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (status != std::errc{} || end != digits.data() + digits.size()) {
    throw bad_input(fmt::format("'{:.40}' is not a number", digits), given.position);
  }
  return number;
}

Value collect(Runtime& runtime, const Call& call, Collection::Kind kind) {
  auto* collection = runtime.make<Collection>(kind);
  const Given source =
      Arguments(call, kind == Collection::Kind::Dict ? "items=None, **" : "items=None")["items"];
  if (source.present()) collection->extend(runtime, source);
  for (const Given& keyword : call.keywords)
    collection->add(runtime, runtime.text(keyword.name), keyword.value);
  return collection;
}

Value range(Runtime& runtime, const Call& call) {
  constexpr double kLongest = 1 << 20;
  const Arguments a(call, "start, stop=None, step=1");
  const std::int64_t start = a["stop"].present() ? a["start"].integer() : 0;
  const std::int64_t stop = a[a["stop"].present() ? "stop" : "start"].integer();
  const std::int64_t step = a["step"].integer();
  if (step == 0) throw bad_input("the step of a range cannot be 0");
  if ((static_cast<double>(stop) - static_cast<double>(start)) / static_cast<double>(step) > kLongest) {
    throw bad_input(fmt::format("this range is past the limit of {} items", kLongest));
  }
  std::vector<Value> items;
  for (std::int64_t next = start; step > 0 ? next < stop : next > stop;) {
    items.emplace_back(next);
    if (__builtin_add_overflow(next, step, &next)) break;
  }
  return runtime.tuple(std::move(items));
}

/// Row i holds item i of each argument.
std::vector<std::vector<Value>> rows_of(Runtime& runtime, const Call& call) {
  std::vector<std::vector<Value>> rows;
  for (size_t column = 0; column < call.positional.size(); ++column) {
    const std::vector<Value> items = call.positional[column].values();
    runtime.charge(length(items));
    if (column == 0 || items.size() < rows.size()) rows.resize(items.size());
    for (size_t row = 0; row < rows.size(); ++row) rows[row].push_back(items[row]);
  }
  return rows;
}

Value fold(Runtime& runtime, const Call& call, std::string_view symbol, std::string_view signature) {
  const Arguments a(call, signature);
  Value total = a["start"].value;
  for (const Value item : a["items"].values()) total = runtime.operate({symbol, total, item, call.position});
  return total;
}

/// Stable, and with the `key` of the call. `symbol` says what comes first.
std::vector<Value> ordered(Runtime& runtime, const Call& call, const std::vector<Value>& items,
                           std::string_view symbol) {
  const Given key = call.keyword("key");
  std::vector<Value> keys;
  std::vector<Value> result;
  for (const Value item : items) {
    const Value own = key.present() ? call_with(runtime, key.value, {item}, call) : item;
    runtime.charge(3);
    int place = length(keys);
    while (place > 0 && truth_of(runtime.operate({symbol, own, keys[place - 1], call.position}))) --place;
    keys.insert(keys.begin() + place, own);
    result.insert(result.begin() + place, item);
  }
  return result;
}

Value extreme(Runtime& runtime, const Call& call, std::string_view symbol) {
  std::vector<Value> items;
  for (const Given& each : call.positional) items.push_back(each.value);
  if (items.size() == 1) items = call.positional[0].values();
  if (items.empty() && !call.keyword("default").present()) throw bad_input(call.name + " of nothing");
  Value best = items.empty() ? call.keyword("default").value : items[0];
  for (const Value item : items) best = ordered(runtime, call, {best, item}, symbol)[0];
  return best;
}

Value get_attribute(Runtime& runtime, const Call& call) {
  const Arguments a(call, "object, name, default=None");
  auto* object = as<Object>(a["object"].value);
  if (as<Opaque>(a["name"].value) != nullptr) {
    auto* any = runtime.make<Opaque>(*as<Opaque>(a["name"].value)->reason);
    any->may_alias(a["object"].value);
    return any;
  }
  if (call.positional.size() < 3) return runtime.attribute(a["object"].value, a["name"].text());
  return (object == nullptr ? std::nullopt : object->attribute(runtime, a["name"].text()))
      .value_or(a["default"].value);
}

/// An attribute may be called anything, but a tensor's name is written into scripts and code.
bool could_be_variable(std::string_view name) {
  constexpr std::string_view kCharacters = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return !name.empty() && name[0] > '9' && name.find_first_not_of(kCharacters) == std::string_view::npos;
}

Value set_attribute(Runtime& runtime, const Call& call) {
  const Arguments a(call, "object, name, value");
  auto& owner = a["object"].object<Object>("an object");
  const Value value = runtime.doubt != nullptr ? runtime.make<Opaque>(*runtime.doubt) : a["value"].value;
  if (auto* object = as<Object>(value); object != nullptr && could_be_variable(a["name"].text()))
    object->named(a["name"].text());
  if (!owner.set_attribute(a["name"].text(), value))
    owner.spoil(*runtime.unevaluated("this setattr")->reason);
  return {};
}

Value partial(Runtime& runtime, const Call& first) {
  if (first.positional.empty()) throw bad_input("partial needs a function");
  runtime.charge(4 * (length(first.positional) + length(first.keywords)));
  return runtime.function([&runtime, first](const Call& second) {
    Call call = second;
    call.positional.insert(call.positional.begin(), first.positional.begin() + 1, first.positional.end());
    runtime.charge(length(first.keywords) * std::int64_t{length(second.keywords)});
    for (const Given& keyword : first.keywords) {
      if (std::ranges::count(second.keywords, keyword.name, &Given::name) == 0)
        call.keywords.push_back(keyword);
    }
    return runtime.call(first.positional[0].value, call);
  });
}

/// As a decorator, with or without options.
Value dataclass(Runtime& runtime, const Call& call) {
  if (call.positional.empty())
    return runtime.function([&runtime](const Call& inner) { return dataclass(runtime, inner); });
  call.positional[0].object<Class>("a class").make_record(runtime);
  return call.positional[0].value;
}

Value cartesian_product(Runtime& runtime, const Call& call) {
  if (!call.keywords.empty()) return runtime.unevaluated("itertools.product with 'repeat'");
  std::vector<Value> rows = {runtime.tuple({})};
  for (const Given& column : call.positional) {
    const std::vector<Value> items = column.values();
    for (const Value start : std::exchange(rows, {})) {
      for (const Value item : items) {
        std::vector<Value> row = Given{start}.values();
        row.push_back(item);
        rows.push_back(runtime.tuple(std::move(row)));
      }
    }
  }
  return runtime.tuple(std::move(rows));
}

const Table kBuiltins = {
    {"abs",
     [](Runtime& r, const Call& c) { return r.operate({"abs", only(c).value, std::nullopt, c.position}); }},
    {"all", [](Runtime&, const Call& c) -> Value { return std::ranges::all_of(only(c).values(), truth_of); }},
    {"any", [](Runtime&, const Call& c) -> Value { return std::ranges::any_of(only(c).values(), truth_of); }},
    {"bool", [](Runtime&, const Call& c) -> Value { return truth_of(only(c).value); }},
    {"dict", [](Runtime& r, const Call& c) { return collect(r, c, Collection::Kind::Dict); }},
    {"enumerate",
     [](Runtime& r, const Call& c) {
       const Arguments a(c, "items, start=0");
       std::vector<Value> items = a["items"].values();
       std::int64_t next = a["start"].small_integer();
       for (Value& item : items) item = r.tuple({next++, item});
       return r.tuple(std::move(items));
     }},
    {"exec",
     [](Runtime& r, const Call&) -> Value {
       throw LimitExceeded(*r.unevaluated("exec()")->reason);  // It could change anything.
     }},
    {"float",
     [](Runtime&, const Call& c) -> Value {
       return as<Text>(only(c).value) != nullptr ? parsed<double>(only(c)) : only(c).real();
     }},
    {"getattr", get_attribute},
    {"int",
     [](Runtime&, const Call& c) {
       return as<Text>(only(c).value) != nullptr ? Value(parsed<std::int64_t>(only(c)))
                                                 : rounded(c, std::trunc);
     }},
    {"filter",
     [](Runtime& r, const Call& c) {
       const Arguments a(c, "test, items");
       std::vector<Value> items = a["items"].values();
       std::erase_if(items, [&](const Value& item) {
         return !truth_of(a["test"].present() ? call_with(r, a["test"].value, {item}, c) : item);
       });
       return r.tuple(std::move(items));
     }},
    {"len",
     [](Runtime& r, const Call& c) -> Value {
       if (const auto* collection = as<Collection>(only(c).value)) return length(collection->items());
       if (const auto* text = as<Text>(only(c).value))
         return std::ranges::count_if(text->text, std::not_fn(continues_character));
       return call_with(r, r.attribute(only(c).value, "__len__"), {}, c);
     }},
    {"list", [](Runtime& r, const Call& c) { return collect(r, c, Collection::Kind::List); }},
    {"map",
     [](Runtime& r, const Call& c) {
       std::vector<Value> items;
       for (const auto& row : rows_of(r, c.without_first()))
         items.push_back(call_with(r, c.positional[0].value, row, c));
       return r.tuple(std::move(items));
     }},
    {"max", [](Runtime& r, const Call& c) { return extreme(r, c, ">"); }},
    {"min", [](Runtime& r, const Call& c) { return extreme(r, c, "<"); }},
    {"pow",
     [](Runtime& r, const Call& c) -> Value {
       const Arguments a(c, "base, exp, mod=None");
       if (a["mod"].present()) return r.unevaluated("pow() with a modulus");
       return r.operate({"**", a["base"].value, a["exp"].value, c.position});
     }},
    {"print", [](Runtime&, const Call&) { return Value{}; }},
    {"range", range},
    {"reversed",
     [](Runtime& r, const Call& c) {
       const std::vector<Value> items = only(c).values();
       return r.tuple({items.rbegin(), items.rend()});
     }},
    {"round",
     [](Runtime& r, const Call& c) -> Value {
       if (Arguments(c, "x, ndigits=None")["ndigits"].present()) return r.unevaluated("round() to digits");
       return rounded(c, std::nearbyint);
     }},
    {"set", [](Runtime& r, const Call& c) { return collect(r, c, Collection::Kind::Set); }},
    {"setattr", set_attribute},
    {"sorted",
     [](Runtime& r, const Call& c) {
       const Arguments a(c, "items, key=None, reverse=False");
       return r.list(ordered(r, c, a["items"].values(), a["reverse"].flag() ? ">" : "<"));
     }},
    {"staticmethod",
     [](Runtime&, const Call& c) {
       only(c).object<Function>("a function").is_static = true;
       return only(c).value;
     }},
    {"str",
     [](Runtime& r, const Call& c) -> Value {
       const Value x = only(c).value;
       if (const auto* integer = std::get_if<std::int64_t>(&x)) return r.text(std::to_string(*integer));
       return as<Text>(x) != nullptr ? x : r.unevaluated("this str()");
     }},
    {"sum", [](Runtime& r, const Call& c) { return fold(r, c, "+", "items, start=0"); }},
    {"tuple", [](Runtime& r, const Call& c) { return collect(r, c, Collection::Kind::Tuple); }},
    {"zip",
     [](Runtime& r, const Call& c) {
       std::vector<Value> items;
       for (auto& row : rows_of(r, c)) items.push_back(r.tuple(std::move(row)));
       return r.tuple(std::move(items));
     }},
};

const Table kMath = {
    {"ceil", [](Runtime&, const Call& c) { return rounded(c, std::ceil); }},
    {"floor", [](Runtime&, const Call& c) { return rounded(c, std::floor); }},
    {"log",
     [](Runtime&, const Call& c) -> Value {
       const Arguments a(c, "x, base=None");
       return std::log(a["x"].real()) / (a["base"].present() ? std::log(a["base"].real()) : 1);
     }},
    {"pow",
     [](Runtime&, const Call& c) -> Value {
       const Arguments a(c, "x, y");
       return std::pow(a["x"].real(), a["y"].real());
     }},
    {"prod", [](Runtime& r, const Call& c) { return fold(r, c, "*", "items, start=1"); }},
};

const Table kFunctools = {
    {"partial", partial},
    {"reduce",
     [](Runtime& r, const Call& c) {
       const Arguments a(c, "function, items, initial=None");
       std::optional<Value> total = a["initial"].present() ? std::optional(a["initial"].value) : std::nullopt;
       for (const Value item : a["items"].values()) {
         total = total ? call_with(r, a["function"].value, {*total, item}, c) : item;
       }
       if (!total) throw bad_input("reduce of nothing");
       return *total;
     }},
};

Members members_of(Runtime& runtime, const Table& table) {
  Members members;
  for (const auto& [name, body] : table) {
    members[name] = runtime.function([&runtime, body](const Call& call) { return body(runtime, call); });
  }
  return members;
}

Value math_module(Runtime& runtime) {
  Members members = members_of(runtime, kMath);
  const std::initializer_list<std::pair<const char*, double (*)(double)>> functions = {
      {"cos", std::cos},   {"erf", std::erf},     {"exp", std::exp}, {"fabs", std::fabs},
      {"log2", std::log2}, {"log10", std::log10}, {"sin", std::sin}, {"sqrt", std::sqrt},
      {"tan", std::tan},   {"tanh", std::tanh}};
  for (const auto& [name, function] : functions) {
    members[name] = runtime.function([function](const Call& call) { return function(only(call).real()); });
  }
  members["e"] = std::numbers::e;
  members["pi"] = std::numbers::pi;
  members["inf"] = std::numeric_limits<double>::infinity();
  members["nan"] = std::numeric_limits<double>::quiet_NaN();
  return library(runtime, "math", std::move(members));
}

}  // namespace

Value library(Runtime& runtime, const std::string& name, Members members) {
  return runtime.make<Namespace>(name, std::move(members), [&runtime, name](const std::string& member) {
    return runtime.unevaluated(fmt::format("{}.{}", name, member));
  });
}

void install_builtins(Interpreter& interpreter) {
  Members& names = interpreter.builtins->variables;
  names = members_of(interpreter, kBuiltins);
  names["object"] = interpreter.make<Class>("object");
  for (const char* name :
       {"classmethod", "complex", "dir", "divmod", "exit", "format", "hasattr", "id", "isinstance", "iter",
        "next", "open", "property", "repr", "slice", "type", "vars"}) {
    names[name] = interpreter.function(
        [&interpreter, name](const Call&) { return interpreter.unevaluated(fmt::format("{}()", name)); });
  }
  const auto add_library = [&](const char* name, const Table& table) {
    interpreter.modules[name] = library(interpreter, name, members_of(interpreter, table));
  };
  add_library("dataclasses", {{"dataclass", dataclass}});
  add_library("functools", kFunctools);
  add_library("itertools", {{"product", cartesian_product}});
  interpreter.modules["pytest"] = pytest_module(interpreter);
  interpreter.modules["math"] = math_module(interpreter);
}

}  // namespace fusestep::python
