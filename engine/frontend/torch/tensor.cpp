#include "engine/frontend/torch/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/frontend/limits.h"
#include "engine/support/containers.h"

namespace fusestep::torch {
namespace {

using python::as;

/// Elements that are worked out one by one, as for a transposed copy of an `arange`.
constexpr std::int64_t kMostListed = 1 << 20;

bool is_comparison(std::string_view symbol) {
  return symbol == "<" || symbol == "<=" || symbol == ">" || symbol == ">=" || symbol == "==" ||
         symbol == "!=";
}

bool is_constant(const Fill& fill) { return fill.kind == Fill::Kind::Ramp && fill.second == 0; }

/// The distribution of x * scale + shift.
std::optional<Fill> scaled(const Fill& fill, double scale, double shift) {
  if (fill.kind == Fill::Kind::Integer) {
    if (scale != 1 || shift != std::floor(shift)) return std::nullopt;
    return Fill{fill.kind, fill.first + shift, fill.second + shift};
  }
  const double first = fill.first * scale + shift;
  if (fill.kind == Fill::Kind::Normal) return Fill{fill.kind, first, fill.second * std::abs(scale)};
  if (fill.kind == Fill::Kind::Ramp)
    return Fill{fill.kind, first, fill.second == 0 ? 0 : fill.second * scale};
  const double second = fill.second * scale + shift;
  return scale == 0 ? constant_fill(shift)
                    : Fill{fill.kind, std::min(first, second), std::max(first, second)};
}

std::optional<Fill> after_arithmetic(const Fill& fill, std::string_view symbol, double number,
                                     bool reflected) {
  if (symbol == "+") return scaled(fill, 1, number);
  if (symbol == "-") return reflected ? scaled(fill, -1, number) : scaled(fill, 1, -number);
  if (symbol == "*") return scaled(fill, number, 0);
  if (symbol == "/" && !reflected) return scaled(fill, 1 / number, 0);
  return std::nullopt;
}

}  // namespace

Fill constant_fill(double value) { return {Fill::Kind::Ramp, value, 0}; }

Fill fill_with(const Given& number) {
  if (python::as_integer(number.value) && as_integer(Number(number.real())) != number.integer()) {
    throw unsupported("a fill value that needs more than 53 bits is not supported", number.position,
                      "list the values with torch.tensor");
  }
  return constant_fill(number.real());
}

Number number_of(const Given& given) {
  return python::as_integer(given.value) ? Number(given.integer()) : Number(given.real());
}

Tensor* Tensor::make(Runtime& runtime, View view, DataType type, Fill fill) {
  runtime.charge(8 + view.rank() + length(fill.values));
  auto storage = std::make_shared<Storage>(Storage{view.extent(), std::move(fill)});
  return runtime.make<Tensor>(std::move(storage), std::move(view), type, runtime.position);
}

Tensor* Tensor::viewed(Runtime& runtime, View other) const {
  runtime.charge(other.rank());
  if (other.rank() > kMostDimensionsRead)
    throw bad_input(fmt::format("the highest rank is {}", kMostDimensionsRead));
  if (other.extent() > storage->elements) {
    throw bad_input(fmt::format("these sizes and strides need a storage of {} elements, but it has {}",
                                other.extent(), storage->elements),
                    {}, "make the tensor that is viewed larger");
  }
  return runtime.make<Tensor>(storage, std::move(other), type, runtime.position);
}

Number Tensor::element(std::int64_t index) const {
  const Fill& fill = storage->fill;
  const std::int64_t slot = view.slot(index);
  if (fill.kind == Fill::Kind::Values) return convert(fill.values.at(slot), type);
  return convert(is_constant(fill) ? fill.first : fill.first + static_cast<double>(slot) * fill.second, type);
}

Tensor* Tensor::copied(Runtime& runtime, View layout, DataType new_type) const {
  Fill fill = storage->fill;
  runtime.charge(length(fill.values));
  const bool was_truncated = !is_floating(type) && fill.kind <= Fill::Kind::Uniform;
  const bool same_slots = view.offset == 0 && (layout.sizes == view.sizes ? layout.strides == view.strides
                                                                          : view.is_contiguous());
  const bool keeps_values =
      wider_type(type, new_type) == new_type && !is_narrow_float(type) && type != DataType::Bool;
  if (is_random()) {
    if (was_truncated && new_type != type)
      throw unsupported("converting truncated random numbers again is not supported");
    if (type == DataType::Bool && new_type != type) fill = {fill.kind, 0, 2};
  } else if (is_constant(fill)) {
    fill.first = as_double(convert(fill.first, type));
  } else if (fill.kind == Fill::Kind::Values || !same_slots ||
             !(keeps_values || new_type == type || !is_floating(type))) {
    if (view.elements() > kMostListed) {
      throw unsupported(fmt::format("rearranging more than {} given values is not supported", kMostListed));
    }
    fill = {Fill::Kind::Values, 0, 0, std::vector<Number>(layout.elements())};
    for (std::int64_t index = 0; index < view.elements(); ++index) {
      fill.values[layout.slot(index)] = convert(element(index), new_type);
    }
  }
  Tensor* copy = make(runtime, std::move(layout), new_type, std::move(fill));
  copy->storage->spoiled = storage->spoiled;
  copy->storage->caveat = storage->caveat;
  copy->storage->caveat_position = storage->caveat_position;
  return copy;
}

void Tensor::refill(Fill fill) const {
  if (view.elements() != storage->elements || view.extent() != storage->elements) {
    throw unsupported("changing a part of an input tensor in place is not supported", {},
                      "write the values out with torch.tensor, or pass them with --inputs");
  }
  *storage = {storage->elements, std::move(fill)};
}

void Tensor::spoil(const Error& reason) {
  if (storage->spoiled == nullptr) storage->spoiled = &reason;
}

void Tensor::suspect(const Error& reason) {
  storage->caveat =
      "an input is passed to a function that is not known here; it is assumed to stay unchanged";
  storage->caveat_position = reason.position;
}

std::optional<Value> Tensor::item(Runtime& runtime, const Given& index) {
  const auto* tuple = as<python::Collection>(index.value);
  const bool several = tuple != nullptr && tuple->kind == python::Collection::Kind::Tuple;
  const std::vector<Given> entries = several ? index.per_dimension() : std::vector{index};
  View result = view;
  int dim = 0;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    if (!entry->present()) {
      result = result.unsqueezed(dim++);
    } else if (as<python::EnumMember>(entry->value) != nullptr &&
               entry->member_of("builtins") == "Ellipsis") {
      const auto later =
          std::count_if(entry + 1, entries.end(), [](const Given& each) { return each.present(); });
      dim = std::max(dim, result.rank() - static_cast<int>(later));
    } else if (const auto* slice = as<python::Slice>(entry->value)) {
      result = result.sliced(dim, slice->over(result.sizes[result.dimension(dim)]));
      ++dim;
    } else if (const auto* place = std::get_if<std::int64_t>(&entry->value)) {
      const std::int64_t size = result.sizes[result.dimension(dim)];
      if (*place < -size || *place >= size) {
        throw bad_input(fmt::format("index {} is out of range for a size of {}", *place, size),
                        index.position);
      }
      result = result.sliced(dim, {*place < 0 ? *place + size : *place, 1, 1}).without(dim);
    } else {
      python::Opaque* part =
          runtime.unevaluated("indexing a tensor with " + python::description_of(entry->value));
      part->may_alias(this);
      return part;
    }
  }
  return viewed(runtime, std::move(result));
}

/// With a number as the other operand. Null if the result has no recipe.
Tensor* Tensor::computed(Runtime& runtime, std::string_view symbol, Value number, bool reflected) const {
  const bool compares = is_comparison(symbol);
  const bool gives_floats = symbol == "/" || std::holds_alternative<double>(number);
  const DataType arithmetic = is_floating(type) ? type
                              : gives_floats    ? DataType::Float
                                                : wider_type(type, DataType::Int32);
  const DataType result_type = compares                                  ? DataType::Bool
                               : type == DataType::Bool && !gives_floats ? DataType::Int
                                                                         : arithmetic;
  if (compares && is_random()) {
    Tensor* mask = copied(runtime, view.compacted(), type);
    mask->type = DataType::Bool;
    mask->storage->fill = {Fill::Kind::Integer, 0, 2};
    mask->storage->caveat =
        "an input that compares random numbers is drawn as True or False with equal chances";
    mask->storage->caveat_position = runtime.position;
    return mask;
  }
  Tensor* result = copied(runtime, view.compacted(), compares ? type : result_type);
  Fill& fill = result->storage->fill;
  if (fill.kind != Fill::Kind::Values) {
    if (const auto changed = after_arithmetic(fill, symbol, *python::as_real(number), reflected)) {
      fill = *changed;
      return result;
    }
  }
  if (is_random() || view.elements() > kMostListed) return nullptr;
  runtime.charge(4 * view.elements());
  fill = {Fill::Kind::Values, 0, 0, std::vector<Number>(view.elements())};
  for (std::int64_t index = 0; index < view.elements(); ++index) {
    const Value own = std::visit([](auto each) { return Value(each); }, element(index));
    const Value value =
        runtime.operate({symbol, reflected ? number : own, reflected ? own : number, runtime.position});
    fill.values[result->view.slot(index)] = convert(number_of({value}), result_type);
  }
  result->type = result_type;
  return result;
}

std::optional<Value> Tensor::operate(Runtime& runtime, const python::Operation& operation) {
  const bool reflected = as<Tensor>(operation.left) != this;
  const bool in_place = operation.symbol.ends_with('=') && !is_comparison(operation.symbol);
  if (in_place && reflected) return std::nullopt;
  const std::string_view symbol = operation.symbol.substr(0, operation.symbol.size() - (in_place ? 1 : 0));
  const Value other = reflected ? operation.left : operation.right.value_or(Value{});
  const auto unknown = [&] {
    return runtime.unevaluated(fmt::format("'{}' on a torch tensor", operation.symbol));
  };
  const Value result = runtime.attempt([&]() -> Value {
    const bool negates = !operation.right && symbol == "-";
    if (!negates && !python::as_real(other)) return unknown();
    Tensor* known = negates ? computed(runtime, "*", -1, false) : computed(runtime, symbol, other, reflected);
    if (known == nullptr || (in_place && known->type != type)) return unknown();
    if (!in_place) return known;
    if (runtime.doubt != nullptr) throw Error(*runtime.doubt);
    refill({});
    *storage = *known->storage;
    return this;
  });
  if (const auto* failure = as<python::Opaque>(result); failure != nullptr && in_place)
    spoil(*failure->reason);
  return result;
}

}  // namespace fusestep::torch
