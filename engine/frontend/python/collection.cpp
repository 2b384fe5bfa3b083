#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/frontend/python/runtime.h"
#include "engine/support/containers.h"

namespace fusestep::python {

std::string Collection::description() const {
  return std::array{"a list", "a tuple", "a set", "a dict"}.at(static_cast<size_t>(kind));
}

const std::vector<Value>& Collection::items() const {
  if (spoiled_ != nullptr) throw Error(*spoiled_);
  return items_;
}

std::vector<Value> Collection::contents() const { return kind == Kind::Dict ? values_ : items_; }

void Collection::spoil(const Error& reason) {
  if (kind != Kind::Tuple && spoiled_ == nullptr) spoiled_ = &reason;
}

int Collection::find(Runtime& runtime, Value item) const {
  const auto found = std::ranges::find_if(items(), [&](Value each) { return runtime.equal(each, item); });
  return found == items_.end() ? -1 : static_cast<int>(found - items_.begin());
}

void Collection::add(Runtime& runtime, Value item, Value value) {
  runtime.charge(1);
  const int place = kind == Kind::Set || kind == Kind::Dict ? find(runtime, item) : -1;
  if (place < 0) items_.push_back(item);
  if (kind != Kind::Dict) return;
  values_.resize(items_.size());
  values_[place < 0 ? size() - 1 : place] = value;
}

size_t Collection::position_of(Runtime& runtime, const Given& index) const {
  if (kind == Kind::Dict) {
    const int place = find(runtime, index.value);
    if (place < 0) throw bad_input("the dict has no such key", index.position);
    return place;
  }
  const int count = length(items());
  const std::int64_t place = index.integer();
  if (place < -count || place >= count) {
    throw bad_input(fmt::format("index {} is out of range for {} of {}", place, description(), count),
                    index.position);
  }
  return place < 0 ? place + count : place;
}

std::optional<Value> Collection::item(Runtime& runtime, const Given& index) {
  if (kind == Kind::Set) return std::nullopt;
  const auto* slice = as<Slice>(index.value);
  if (slice == nullptr || kind == Kind::Dict) {
    return (kind == Kind::Dict ? values_ : items_)[position_of(runtime, index)];
  }
  const Slice::Range range = slice->over(length(items()));
  auto* part = runtime.make<Collection>(kind);
  for (std::int64_t step = 0; step < range.count; ++step)
    part->add(runtime, items_[range.start + step * range.step]);
  return part;
}

void Collection::set_item(Runtime& runtime, const Given& index, Value value) {
  if (kind == Kind::Dict) return add(runtime, index.value, value);
  if (as<Slice>(index.value) != nullptr) throw unsupported("assigning to a slice of a list is not supported");
  if (kind != Kind::List) throw bad_input(description() + " has no items to assign to");
  items_[position_of(runtime, index)] = value;
}

void Collection::extend(Runtime& runtime, const Given& source) {
  const auto& other = source.object<Collection>("a list");
  for (int index = 0, count = length(other.items()); index < count; ++index) {
    if (kind == Kind::Dict && other.kind != Kind::Dict) {
      const std::vector<Value> pair = Given{other.items_[index], source.position}.values();
      if (pair.size() != 2) throw source.mismatch("a list of pairs");
      add(runtime, pair[0], pair[1]);
    } else {
      add(runtime, other.items_[index], kind == Kind::Dict ? other.values_[index] : Value{});
    }
  }
}

std::optional<Value> Collection::operate(Runtime& runtime, const Operation& operation) {
  if (!operation.right) return std::nullopt;
  const bool on_left = as<Object>(operation.left) == this;
  const Given other{on_left ? *operation.right : operation.left, operation.position};
  const bool ordered = kind == Kind::List || kind == Kind::Tuple;
  if (operation.symbol == "+=" && kind == Kind::List && on_left) {
    runtime.call(*changing_method(runtime, "extend"), {{other}, {}, operation.position, "+="});
    return this;
  }
  if (on_left && operation.symbol == (ordered ? "+" : "|")) {
    auto* joined = runtime.make<Collection>(kind);
    joined->extend(runtime, {this});
    joined->extend(runtime, other);
    return joined;
  }
  if (operation.symbol == "*" && ordered) {
    auto* repeated = runtime.make<Collection>(kind);
    const std::int64_t count = items().empty() ? 0 : other.integer();
    for (std::int64_t copy = 0; copy < count; ++copy) repeated->extend(runtime, {this});
    return repeated;
  }
  return std::nullopt;
}

std::optional<Value> Collection::changing_method(Runtime& runtime, const std::string& name) {
  const auto method = [&](std::string_view signature, std::function<Value(const Arguments&)> body) {
    return runtime.function(
        [signature, body = std::move(body)](const Call& call) { return body({call, signature}); }, this);
  };
  if (name == (kind == Kind::List ? "append" : "add")) {
    return method("item", [this, &runtime](const Arguments& a) {
      add(runtime, a["item"].value);
      return Value{};
    });
  }
  if (name == (kind == Kind::List ? "extend" : "update")) {
    return method("items", [this, &runtime](const Arguments& a) {
      extend(runtime, a["items"]);
      return Value{};
    });
  }
  if (kind != Kind::List || (name != "insert" && name != "pop" && name != "reverse")) return std::nullopt;
  runtime.charge(size() / 4);
  if (name == "insert") {
    return method("index, item", [this](const Arguments& a) {
      const std::int64_t place = Slice({}, a["index"].value, {}).over(size()).count;
      items_.insert(items_.begin() + place, a["item"].value);
      return Value{};
    });
  }
  if (name == "pop") {
    return method("index=-1", [this, &runtime](const Arguments& a) {
      const auto place = items_.begin() + static_cast<int>(position_of(runtime, a["index"]));
      const Value removed = *place;
      items_.erase(place);
      return removed;
    });
  }
  return method("", [this, &runtime](const Arguments&) {
    runtime.charge(size());
    std::ranges::reverse(items_);
    return Value{};
  });
}

std::optional<Value> Collection::attribute(Runtime& runtime, const std::string& name) {
  if (name == "copy") {
    return runtime.function([this, &runtime](const Call&) {
      auto* copy = runtime.make<Collection>(kind);
      copy->extend(runtime, {this});
      return copy;
    });
  }
  if (name == "index" && kind != Kind::Dict) {
    return runtime.function([this, &runtime](const Call& call) {
      const int place = find(runtime, Arguments(call, "item")["item"].value);
      if (place < 0) throw bad_input(description() + " has no such item");
      return place;
    });
  }
  if (name == "get" && kind == Kind::Dict) {
    return runtime.function([this, &runtime](const Call& call) {
      const Arguments a(call, "key, default=None");
      const int place = find(runtime, a["key"].value);
      return place < 0 ? a["default"].value : values_[place];
    });
  }
  if ((name == "keys" || name == "values" || name == "items") && kind == Kind::Dict) {
    return runtime.function([this, &runtime, name](const Call&) {
      std::vector<Value> view = items();
      for (size_t index = 0; index < view.size() && name != "keys"; ++index) {
        view[index] = name == "values" ? values_[index] : runtime.tuple({view[index], values_[index]});
      }
      return runtime.tuple(std::move(view));
    });
  }
  if (const auto method = kind == Kind::Tuple ? std::nullopt : changing_method(runtime, name)) return method;
  constexpr std::array kOtherMethods = {"clear",      "count",      "difference", "discard", "intersection",
                                        "issubset",   "issuperset", "pop",        "popitem", "remove",
                                        "setdefault", "sort",       "union"};
  if (!contains(kOtherMethods, name)) return std::nullopt;
  Opaque* unknown = runtime.unevaluated(fmt::format("the method '{}' of {}", name, description()));
  unknown->may_alias(this);
  return unknown;
}

}  // namespace fusestep::python
