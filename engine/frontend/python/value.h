#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "engine/support/error.h"

namespace fusestep::python {

class Object;
class Runtime;
struct Call;
struct Given;

/// A Python value; the first alternative is None. The Runtime owns all objects until it ends, so cycles and
/// deep nesting cost nothing to free.
using Value = std::variant<std::monostate, bool, std::int64_t, double, Object*>;

/// An operator with its operands. `symbol` is as in the source, such as "+", "<=" or "+=".
struct Operation {
  std::string_view symbol;
  Value left;
  std::optional<Value> right;  ///< Missing for a unary operator.
  SourcePosition position;
};

/// Anything but None, a bool or a number. A method returns nothing if the object has no such behaviour.
class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  /// For messages, such as "a list".
  [[nodiscard]] virtual std::string description() const = 0;

  virtual std::optional<Value> attribute(Runtime& /*runtime*/, const std::string& /*name*/) { return {}; }
  virtual bool set_attribute(const std::string& /*name*/, Value /*value*/) { return false; }
  virtual std::optional<Value> call(Runtime& /*runtime*/, const Call& /*call*/) { return {}; }
  virtual std::optional<Value> item(Runtime& /*runtime*/, const Given& /*index*/) { return {}; }
  virtual std::optional<Value> operate(Runtime& /*runtime*/, const Operation& /*operation*/) { return {}; }
  [[nodiscard]] virtual std::optional<bool> truth() const { return true; }

  /// The object has been assigned to a variable or an attribute.
  virtual void named(const std::string& /*name*/) {}

  /// What code that is handed this object could reach through it.
  [[nodiscard]] virtual std::vector<Value> contents() const { return {}; }

  /// Something that cannot be evaluated has changed the object, so whatever reads it must fail.
  virtual void spoil(const Error& /*reason*/) {}

  /// Something that cannot be evaluated has been handed the object, and probably only read it.
  virtual void suspect(const Error& /*reason*/) {}

  /// Whether a method that is not known here must be taken to change the object.
  [[nodiscard]] virtual bool changed_by(std::string_view /*method*/) const { return true; }
};

/// Null unless `value` is a `T`.
template <typename T>
T* as(Value value) {
  Object* const* object = std::get_if<Object*>(&value);
  return object == nullptr ? nullptr : dynamic_cast<T*>(*object);
}

inline bool is_none(Value value) { return std::holds_alternative<std::monostate>(value); }

/// Bools count as integers, and both count as reals.
std::optional<std::int64_t> as_integer(Value value);
std::optional<double> as_real(Value value);

std::string description_of(Value value);

/// Throws why, if `value` is Opaque.
void require_known(Value value);

/// Throws if the answer is not known.
bool truth_of(Value value);

/// A value that could not be worked out. It is an error only for whatever needs to know it.
class Opaque : public Object {
 public:
  explicit Opaque(const Error& why) : reason(&why) {}

  [[nodiscard]] std::string description() const override { return "an unknown value"; }
  std::optional<Value> attribute(Runtime& runtime, const std::string& name) override;
  std::optional<Value> call(Runtime& runtime, const Call& call) override;
  std::optional<Value> item(Runtime& runtime, const Given& index) override;
  [[nodiscard]] std::vector<Value> contents() const override { return {aliases.begin(), aliases.end()}; }
  void spoil(const Error& why) override;

  /// Notes that this may be `value`, or a part or a view of it.
  void may_alias(Value value);

  const Error* reason;
  std::string member;  ///< The attribute name under which it was found.
  std::vector<Object*> aliases;
  bool harmless = false;  ///< It comes from a library whose functions leave their arguments alone.

 private:
  Opaque* derived(Runtime& runtime) const;
};

class Text : public Object {
 public:
  explicit Text(std::string characters) : text(std::move(characters)) {}

  [[nodiscard]] std::string description() const override { return "a string"; }
  std::optional<Value> attribute(Runtime& runtime, const std::string& name) override;
  [[nodiscard]] std::optional<bool> truth() const override { return !text.empty(); }

  std::string text;
};

/// Such as `DataType.Float` or `torch.half`. Members are equal if both names are.
class EnumMember : public Object {
 public:
  EnumMember(std::string family_name, std::string member_name)
      : family(std::move(family_name)), name(std::move(member_name)) {}

  [[nodiscard]] std::string description() const override { return family + "." + name; }

  std::string family;
  std::string name;
};

class Slice : public Object {
 public:
  Slice(Value first, Value limit, Value stride) : start_(first), stop_(limit), step_(stride) {}

  struct Range {
    std::int64_t start;
    std::int64_t count;
    std::int64_t step;
  };

  /// What it selects of `size` items.
  [[nodiscard]] Range over(std::int64_t size) const;
  [[nodiscard]] std::string description() const override { return "a slice"; }

 private:
  Value start_;
  Value stop_;
  Value step_;
};

/// A list, a tuple, a set or a dict. Iterators and ranges are tuples here.
class Collection : public Object {
 public:
  enum class Kind : std::uint8_t { List, Tuple, Set, Dict };

  explicit Collection(Kind collection_kind, std::vector<Value> items = {})
      : kind(collection_kind), items_(std::move(items)) {}

  [[nodiscard]] std::string description() const override;
  std::optional<Value> attribute(Runtime& runtime, const std::string& name) override;
  std::optional<Value> item(Runtime& runtime, const Given& index) override;
  std::optional<Value> operate(Runtime& runtime, const Operation& operation) override;
  [[nodiscard]] std::optional<bool> truth() const override { return !items().empty(); }
  [[nodiscard]] std::vector<Value> contents() const override;
  void spoil(const Error& reason) override;

  /// Of a dict, the keys. Throws if the collection is spoiled.
  [[nodiscard]] const std::vector<Value>& items() const;

  [[nodiscard]] int size() const { return static_cast<int>(items_.size()); }

  /// A dict's values, in the order of its keys.
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }

  /// The position of the first equal item, or -1.
  int find(Runtime& runtime, Value item) const;

  /// A set drops a repeated item, and a dict sets the value of the key `item`.
  void add(Runtime& runtime, Value item, Value value = {});
  void extend(Runtime& runtime, const Given& source);
  void set_item(Runtime& runtime, const Given& index, Value value);

  Kind kind;

 private:
  [[nodiscard]] size_t position_of(Runtime& runtime, const Given& index) const;
  std::optional<Value> changing_method(Runtime& runtime, const std::string& name);

  std::vector<Value> items_;
  std::vector<Value> values_;
  const Error* spoiled_ = nullptr;
};

}  // namespace fusestep::python
