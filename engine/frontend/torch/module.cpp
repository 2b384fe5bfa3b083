#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/frontend/torch/tensor.h"
#include "engine/support/containers.h"

namespace fusestep::torch {
namespace {

using python::as;

/// The first spelling of each type is PyTorch's own.
constexpr auto kTypes =
    std::to_array<std::pair<std::string_view, DataType>>({{"bool", DataType::Bool},
                                                          {"int32", DataType::Int32},
                                                          {"int", DataType::Int32},
                                                          {"int64", DataType::Int},
                                                          {"long", DataType::Int},
                                                          {"float16", DataType::Half},
                                                          {"half", DataType::Half},
                                                          {"bfloat16", DataType::BFloat16},
                                                          {"float32", DataType::Float},
                                                          {"float", DataType::Float},
                                                          {"float64", DataType::Double},
                                                          {"double", DataType::Double},
                                                          {"float8_e4m3fn", DataType::Float8_e4m3fn},
                                                          {"float8_e5m2", DataType::Float8_e5m2}});

bool is_other_constant(std::string_view name) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"uint", "int8", "int16", "short", "float8", "float4", "complex3", "complex6", "complex1", "cfloat",
       "cdouble", "channels_last", "contiguous_format", "preserve_format"});
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return name.starts_with(start); });
}

DataType type_or(const Given& dtype, DataType fallback) {
  return dtype.present() ? type_of(dtype) : fallback;
}

DataType type_of_literal(Value value) {
  if (std::holds_alternative<bool>(value)) return DataType::Bool;
  return python::as_integer(value) ? DataType::Int : DataType::Float;
}

Value filled(Runtime& runtime, const Call& call, const Sizes& sizes, DataType fallback, Fill fill) {
  View layout = requested_layout(call, sizes).value_or(View::contiguous(sizes));
  return Tensor::make(runtime, std::move(layout), type_or(call.keyword("dtype"), fallback), std::move(fill));
}

Value filled_like(Runtime& runtime, const Call& call, const Given& input, Fill fill) {
  const auto& model = input.object<Tensor>("a torch tensor");
  View layout = requested_layout(call, model.view.sizes).value_or(model.view.compacted());
  return Tensor::make(runtime, std::move(layout), type_or(call.keyword("dtype"), model.type),
                      std::move(fill));
}

/// The fill of the functions that take only sizes, and of their `_like` twins. Zeros stand for `empty`.
std::optional<Fill> plain_fill(std::string_view name) {
  if (name.ends_with("_like")) name.remove_suffix(5);
  if (name == "randn") return Fill{Fill::Kind::Normal, 0, 1};
  if (name == "rand") return Fill{Fill::Kind::Uniform, 0, 1};
  if (name == "ones") return constant_fill(1);
  if (name == "zeros" || name == "empty") return constant_fill(0);
  return std::nullopt;
}

Fill whole_numbers(double low, double high) {
  if (!(low < high)) throw bad_input(fmt::format("there are no whole numbers from {} up to {}", low, high));
  return {Fill::Kind::Integer, low, high};
}

Value randint(Runtime& runtime, const Call& call) {
  const bool has_low = call.keyword("low").present() || length(call.positional) +
                                                                (call.keyword("high").present() ? 1 : 0) +
                                                                (call.keyword("size").present() ? 1 : 0) >
                                                            2;
  const Arguments a(call, has_low ? "low, high, size, **" : "high, size, **");
  const auto low = static_cast<double>(has_low ? a["low"].integer() : 0);
  return filled(runtime, call, a["size"].integers(), DataType::Int,
                whole_numbers(low, static_cast<double>(a["high"].integer())));
}

Value make_tensor(Runtime& runtime, const Call& call) {
  // Printed scripts give attention's random state this way, and only its bits matter there.
  const auto* dtype = as<python::EnumMember>(call.keyword("dtype").value);
  const bool is_unsigned = dtype != nullptr && dtype->name == "uint64";
  const DataType type = is_unsigned ? DataType::Int : type_or(call.keyword("dtype"), DataType::Float);
  const auto bound = [&](std::string_view name, double fallback) {
    return call.keyword(name).present() ? call.keyword(name).real() : fallback;
  };
  const auto flag = [&](std::string_view name) { return python::truth_of(call.keyword(name).value); };
  const double low = bound("low", type == DataType::Bool || is_unsigned ? 0 : -9);
  const double high = bound("high", type == DataType::Bool ? 2 : is_floating(type) ? 9 : 10);
  if (!(low <= high) || !std::isfinite(high - low)) {
    throw bad_input(fmt::format("make_tensor cannot draw from {} up to {}", low, high));
  }
  Fill fill = low == high ? constant_fill(low) : Fill{Fill::Kind::Uniform, low, high};
  if (type == DataType::Bool)
    fill = whole_numbers(std::max(std::ceil(low), 0.0), std::min(std::ceil(high), 2.0));
  if (kind_of(type) == TypeKind::Integer) fill = whole_numbers(std::ceil(low), std::ceil(high));
  const bool avoids_zero = flag("exclude_zero") && !is_floating(type) && fill.first <= 0 && fill.second > 0;
  if (avoids_zero) fill = fill.second > 1 ? whole_numbers(1, fill.second) : whole_numbers(fill.first, 0);

  const Sizes sizes = sizes_of(call);
  View view = requested_layout(call, sizes).value_or(View::contiguous(sizes));
  if (flag("noncontiguous") && view.elements() > 1) {
    for (std::int64_t& stride : view.strides) stride *= 2;
    view.offset = 1;
  }
  Tensor* tensor = Tensor::make(runtime, std::move(view), type, std::move(fill));
  if (avoids_zero || is_unsigned) {
    tensor->storage->caveat = is_unsigned ? "a tensor of torch.uint64 is held as Int"
                                          : "integers with exclude_zero are drawn from one side of zero only";
    tensor->storage->caveat_position = call.position;
  }
  return tensor;
}

Value full(Runtime& runtime, const Call& call) {
  const Arguments a(call, "size, fill_value, **");
  const Given& value = a["fill_value"];
  return filled(runtime, call, a["size"].integers(), type_of_literal(value.value), fill_with(value));
}

Value arange(Runtime& runtime, const Call& call) {
  const Arguments a(call, "start=0, end=None, step=1, **");
  const double start = a["end"].present() ? a["start"].real() : 0;
  const double count = std::ceil((a[a["end"].present() ? "end" : "start"].real() - start) / a["step"].real());
  if (!(count >= 0 && count < 0x1p62)) throw bad_input("this step does not lead from the start to the end");
  const bool has_float = std::ranges::any_of(
      a.all(), [](const Given& each) { return std::holds_alternative<double>(each.value); });
  return filled(runtime, call, {static_cast<std::int64_t>(count)},
                has_float ? DataType::Float : DataType::Int, {Fill::Kind::Ramp, start, a["step"].real()});
}

Value linspace(Runtime& runtime, const Call& call) {
  const Arguments a(call, "start, end, steps, **");
  const double step = (a["end"].real() - a["start"].real()) / std::max(a["steps"].real() - 1, 1.0);
  return filled(runtime, call, {a["steps"].integer()}, DataType::Float,
                {Fill::Kind::Ramp, a["start"].real(), step});
}

/// The numbers of nested lists, which must all be as long as the first ones.
struct NestedNumbers {
  Sizes sizes;
  std::vector<Number> values;
  std::optional<DataType> type;

  void add(Runtime& runtime, const Given& data, int depth) {
    const auto level = runtime.descend();
    const auto* list = as<python::Collection>(data.value);
    if (list != nullptr && depth == length(sizes) && values.empty()) sizes.push_back(list->size());
    if (list == nullptr) python::require_known(data.value);
    if (list == nullptr ? depth != length(sizes) : depth >= length(sizes) || list->size() != sizes[depth]) {
      throw bad_input("the nested lists of a tensor differ in length or depth", data.position);
    }
    if (list != nullptr) {
      for (const Value item : list->items()) add(runtime, {item, data.position}, depth + 1);
      return;
    }
    values.push_back(number_of(data));
    type = wider_type(type.value_or(DataType::Bool), type_of_literal(data.value));
  }
};

Value tensor_from_data(Runtime& runtime, const Call& call) {
  const Arguments a(call, "data, dtype=None, **");
  if (const auto* other = as<Tensor>(a["data"].value)) {
    return other->copied(runtime, other->view.compacted(), type_or(a["dtype"], other->type));
  }
  NestedNumbers data;
  data.add(runtime, a["data"], 0);
  const DataType type = type_or(a["dtype"], data.type.value_or(DataType::Float));
  for (Number& value : data.values) value = convert(value, type);
  return Tensor::make(runtime, View::contiguous(data.sizes), type,
                      {Fill::Kind::Values, 0, 0, std::move(data.values)});
}

Value empty_strided(Runtime& runtime, const Call& call) {
  const Arguments a(call, "size, stride, **");
  const DataType type = type_or(call.keyword("dtype"), DataType::Float);
  Tensor* room = Tensor::make(runtime, View::contiguous({std::int64_t{1} << 56}), type, constant_fill(0));
  const Value result =
      runtime.call(*room->attribute(runtime, "as_strided"), {a.all(), {}, call.position, call.name});
  if (const auto* tensor = as<Tensor>(result)) tensor->storage->elements = tensor->view.extent();
  return result;
}

const std::map<std::string_view, Value (*)(Runtime&, const Call&)> kFunctions = {
    {"torch.Size", [](Runtime& r, const Call& c) { return r.tuple_of(sizes_of(c)); }},
    {"torch.arange", arange},
    {"torch.as_tensor", tensor_from_data},
    {"torch.cuda.is_available", [](Runtime&, const Call&) -> Value { return true; }},
    {"torch.device", [](Runtime& r, const Call&) { return r.text("cuda"); }},
    {"torch.empty_strided", empty_strided},
    {"torch.full", full},
    {"torch.full_like",
     [](Runtime& r, const Call& c) {
       const Arguments a(c, "input, fill_value, **");
       return filled_like(r, c, a["input"], fill_with(a["fill_value"]));
     }},
    {"torch.linspace", linspace},
    {"torch.randint", randint},
    {"torch.tensor", tensor_from_data},
    {"torch.testing.make_tensor", make_tensor},
};

/// `torch` or anything under it, known by its dotted path.
class Path : public python::Object {
 public:
  Path(std::string path, std::shared_ptr<const Error*> defaults_changed)
      : path_(std::move(path)), defaults_changed_(std::move(defaults_changed)) {}

  [[nodiscard]] std::string description() const override { return path_; }
  [[nodiscard]] std::optional<bool> truth() const override { return std::nullopt; }

  std::optional<Value> attribute(Runtime& runtime, const std::string& name) override {
    if (path_ == "torch") {
      const auto* type = std::ranges::find(kTypes, name, &std::pair<std::string_view, DataType>::first);
      if (type != kTypes.end()) return dtype_value(runtime, type->second);
      if (is_other_constant(name)) return runtime.make<python::EnumMember>("torch", name);
      if (name == "inf") return std::numeric_limits<double>::infinity();
      if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
    }
    runtime.charge(length(path_) + length(name));
    return runtime.make<Path>(path_ + "." + name, defaults_changed_);
  }

  std::optional<Value> call(Runtime& runtime, const Call& call) override {
    const std::string name = path_.substr(path_.rfind('.') + 1);
    const auto function = kFunctions.find(path_);
    const auto fill = path_ == "torch." + name ? plain_fill(name) : std::nullopt;
    if (call.keyword("out").present() || (function == kFunctions.end() && !fill))
      return unknown(runtime, call, name);
    const Value result = !fill ? function->second(runtime, call)
                         : name.ends_with("_like")
                             ? filled_like(runtime, call, Arguments(call, "input, **")["input"], *fill)
                             : filled(runtime, call, sizes_of(call), DataType::Float, *fill);
    const auto* tensor = as<Tensor>(result);
    const bool has_default_type =
        tensor != nullptr && tensor->type == DataType::Float && !call.keyword("dtype").present();
    if (has_default_type && *defaults_changed_ != nullptr) throw Error(**defaults_changed_);
    return result;
  }

 private:
  /// Such a function changes a tensor only if its name or its keywords say so.
  Value unknown(Runtime& runtime, const Call& call, const std::string& name) {
    python::Opaque* result = runtime.unevaluated(path_);
    if (name == "set_default_dtype" || name == "set_default_tensor_type") *defaults_changed_ = result->reason;
    const Given first = call.positional.empty() ? call.keyword("input") : call.positional[0];
    const bool in_place =
        (name.ends_with('_') && !name.starts_with("__")) || call.keyword("inplace").value == Value(true);
    const bool as_method =
        !call.positional.empty() && (path_ == "torch." + name || path_ == "torch.nn.init." + name);
    if (as<Tensor>(first.value) != nullptr && as_method && !call.keyword("out").present()) {
      return runtime.call(runtime.attribute(first.value, name), call.without_first());
    }
    Call changed{{call.keyword("out"), in_place ? first : Given{}}, {}, call.position, name, true};
    runtime.expose(changed, *result->reason);
    return result;
  }

  std::string path_;
  std::shared_ptr<const Error*> defaults_changed_;
};

}  // namespace

DataType type_of(const Given& dtype) {
  const std::string& name = dtype.member_of("torch");
  const auto* found = std::ranges::find(kTypes, name, &std::pair<std::string_view, DataType>::first);
  if (found == kTypes.end())
    throw unsupported(fmt::format("the dtype torch.{} is not supported", name), dtype.position);
  return found->second;
}

std::string_view dtype_name(DataType type) {
  return std::ranges::find(kTypes, type, &std::pair<std::string_view, DataType>::second)->first;
}

Value dtype_value(Runtime& runtime, DataType type) {
  return runtime.make<python::EnumMember>("torch", std::string(dtype_name(type)));
}

Sizes sizes_of(const Call& call) {
  for (const std::string_view name : {"size", "shape", "dims"}) {
    if (call.keyword(name).present()) return call.keyword(name).integers();
  }
  if (call.positional.empty())
    throw bad_input(call.name + " needs sizes", call.position, "write () for a 0-d tensor");
  if (as<python::Collection>(call.positional[0].value) != nullptr && call.positional.size() == 1) {
    return call.positional[0].integers();
  }
  Sizes sizes;
  for (const Given& size : call.positional) sizes.push_back(size.integer());
  return sizes;
}

std::optional<View> requested_layout(const Call& call, const Sizes& sizes) {
  const Given format = call.keyword("memory_format");
  if (!format.present() || format.member_of("torch") == "preserve_format") return std::nullopt;
  if (format.member_of("torch") == "contiguous_format") return View::contiguous(sizes);
  if (format.member_of("torch") == "channels_last" && sizes.size() == 4)
    return View::dense(sizes, {0, 2, 3, 1});
  if (format.member_of("torch") == "channels_last_3d" && sizes.size() == 5)
    return View::dense(sizes, {0, 2, 3, 4, 1});
  throw format.mismatch(fmt::format("a memory format for rank {}", sizes.size()));
}

Value make_module(Runtime& runtime) {
  return runtime.make<Path>("torch", std::make_shared<const Error*>(nullptr));
}

}  // namespace fusestep::torch
