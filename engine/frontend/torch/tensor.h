#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/data/input_recipe.h"
#include "engine/frontend/python/runtime.h"

/// A stand-in for PyTorch that works out sizes, strides and how a storage is filled, but holds no data.
namespace fusestep::torch {

using python::Arguments;
using python::Call;
using python::Given;
using python::Runtime;
using python::Value;
using Sizes = std::vector<std::int64_t>;

/// Where a tensor's elements lie in its storage. All of these follow PyTorch, and throw what it refuses.
struct View {
  Sizes sizes;
  Sizes strides;
  std::int64_t offset = 0;

  static View contiguous(const Sizes& sizes);

  /// With no gaps, and the dimensions in memory from `order[0]`, the slowest, to the fastest.
  static View dense(const Sizes& sizes, const std::vector<int>& order);

  [[nodiscard]] int rank() const { return static_cast<int>(sizes.size()); }
  [[nodiscard]] int dimension(std::int64_t dim) const;
  [[nodiscard]] std::int64_t elements() const;
  [[nodiscard]] bool is_contiguous() const;

  /// The layout of a copy: no gaps, and the same order in memory.
  [[nodiscard]] View compacted() const;

  /// One past the last slot that it reaches.
  [[nodiscard]] std::int64_t extent() const;

  /// The slot of the element that is number `index` in row-major order.
  [[nodiscard]] std::int64_t slot(std::int64_t index) const;

  [[nodiscard]] View permuted(const Sizes& dims) const;
  [[nodiscard]] View unsqueezed(std::int64_t dim) const;
  [[nodiscard]] View without(int dim) const;
  [[nodiscard]] View expanded(const Sizes& shape) const;
  [[nodiscard]] View sliced(int dim, python::Slice::Range range) const;

  /// `shape` with its -1 worked out.
  [[nodiscard]] Sizes inferred(Sizes shape) const;

  /// Nothing if the new shape needs a copy.
  [[nodiscard]] std::optional<View> reshaped(const Sizes& shape) const;
};

/// What the views of one tensor share.
struct Storage {
  std::int64_t elements = 0;
  Fill fill;
  const Error* spoiled = nullptr;
  std::string caveat;  ///< What was assumed about the contents.
  SourcePosition caveat_position;
};

class Tensor : public python::Object {
 public:
  Tensor(std::shared_ptr<Storage> its_storage, View its_view, DataType its_type, SourcePosition made_at)
      : storage(std::move(its_storage)), view(std::move(its_view)), type(its_type), position(made_at) {}

  /// On a storage of its own.
  static Tensor* make(Runtime& runtime, View view, DataType type, Fill fill);

  [[nodiscard]] std::string description() const override { return "a torch tensor"; }
  std::optional<Value> attribute(Runtime& runtime, const std::string& name) override;
  bool set_attribute(const std::string& name, Value /*value*/) override {
    return name == "requires_grad" || name == "grad";
  }
  std::optional<Value> item(Runtime& runtime, const Given& index) override;
  std::optional<Value> operate(Runtime& runtime, const python::Operation& operation) override;
  [[nodiscard]] std::optional<bool> truth() const override { return std::nullopt; }
  void spoil(const Error& reason) override;
  void suspect(const Error& reason) override;
  [[nodiscard]] bool changed_by(std::string_view method) const override { return method.ends_with('_'); }

  /// Another view of the same storage.
  Tensor* viewed(Runtime& runtime, View other) const;

  /// A copy in `layout`, which has as many elements. Random values keep their distribution only.
  Tensor* copied(Runtime& runtime, View layout, DataType new_type) const;

  /// Gives every element a new value, in place.
  void refill(Fill fill) const;

  std::shared_ptr<Storage> storage;
  View view;
  DataType type;
  SourcePosition position;

 private:
  [[nodiscard]] Number element(std::int64_t index) const;
  [[nodiscard]] bool is_random() const { return storage->fill.kind < Fill::Kind::Ramp; }
  Tensor* computed(Runtime& runtime, std::string_view symbol, Value number, bool reflected) const;
};

Fill constant_fill(double value);
Fill fill_with(const Given& number);
Number number_of(const Given& given);

/// From `torch.float32` and its kin. Throws unsupported for those that DataType lacks.
DataType type_of(const Given& dtype);
std::string_view dtype_name(DataType type);
Value dtype_value(Runtime& runtime, DataType type);

/// Sizes that come as one list, as separate arguments or as a keyword.
Sizes sizes_of(const Call& call);

/// The layout that the call's `memory_format` asks for, if it asks for one.
std::optional<View> requested_layout(const Call& call, const Sizes& sizes);

/// The module `torch`. Its members that are not known give Opaque values.
Value make_module(Runtime& runtime);

}  // namespace fusestep::torch
