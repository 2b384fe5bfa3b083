#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/frontend/torch/tensor.h"
#include "engine/support/containers.h"

namespace fusestep::torch {
namespace {

using python::as;

/// Methods that are not known here, but whose result may share the tensor's storage.
constexpr auto kUnknownViews =
    std::to_array<std::string_view>({"chunk", "diagonal", "moveaxis", "movedim", "numpy", "split", "storage",
                                     "unbind", "unflatten", "untyped_storage", "real", "ravel"});

constexpr auto kConversions =
    std::to_array<std::pair<std::string_view, DataType>>({{"bool", DataType::Bool},
                                                          {"int", DataType::Int32},
                                                          {"long", DataType::Int},
                                                          {"half", DataType::Half},
                                                          {"bfloat16", DataType::BFloat16},
                                                          {"float", DataType::Float},
                                                          {"double", DataType::Double}});

Value converted(Runtime& runtime, Tensor& tensor, DataType type, const std::optional<View>& layout = {}) {
  if (type == tensor.type && (!layout || layout->strides == tensor.view.strides)) return &tensor;
  return tensor.copied(runtime, layout.value_or(tensor.view.compacted()), type);
}

Value to(Runtime& runtime, Tensor& tensor, const Call& call) {
  DataType type = call.keyword("dtype").present() ? type_of(call.keyword("dtype")) : tensor.type;
  for (const Given& argument : call.positional) {
    python::require_known(argument.value);
    if (const auto* model = as<Tensor>(argument.value)) type = model->type;
    if (as<python::EnumMember>(argument.value) != nullptr) type = type_of(argument);
  }
  return converted(runtime, tensor, type, requested_layout(call, tensor.view.sizes));
}

Value reshape(Runtime& runtime, Tensor& tensor, const Sizes& wanted, bool may_copy) {
  const Sizes shape = tensor.view.inferred(wanted);
  if (const auto view = tensor.view.reshaped(shape)) return tensor.viewed(runtime, *view);
  if (!may_copy)
    throw bad_input("this shape cannot be a view of a tensor with these strides", {}, "use reshape");
  return tensor.copied(runtime, View::contiguous(shape), tensor.type);
}

Value transposed(Runtime& runtime, const Tensor& tensor, std::int64_t first, std::int64_t second) {
  Sizes dims(tensor.view.sizes.size());
  std::iota(dims.begin(), dims.end(), 0);
  if (!dims.empty()) std::swap(dims[tensor.view.dimension(first)], dims[tensor.view.dimension(second)]);
  return tensor.viewed(runtime, tensor.view.permuted(dims));
}

Value all_or_one(Runtime& runtime, const Tensor& tensor, const Sizes& entries, const Call& call) {
  const Given dim = Arguments(call, "dim=None")["dim"];
  return dim.present() ? Value(entries[tensor.view.dimension(dim.integer())]) : runtime.tuple_of(entries);
}

Value as_strided(Runtime& runtime, Tensor& tensor, const Call& call) {
  const Arguments a(call, "size, stride, storage_offset=None");
  const Given& offset = a["storage_offset"];
  const View view{a["size"].integers(), a["stride"].integers(),
                  offset.present() ? offset.integer() : tensor.view.offset};
  if (view.sizes.size() != view.strides.size()) {
    throw bad_input(
        fmt::format("the sizes have rank {} and the strides rank {}", view.sizes.size(), view.strides.size()),
        a["stride"].position, "give one stride for each size");
  }
  const auto negative = [](std::int64_t each) { return each < 0; };
  if (std::ranges::any_of(view.sizes, negative) || std::ranges::any_of(view.strides, negative) ||
      view.offset < 0) {
    throw bad_input("a size, a stride or an offset cannot be negative");
  }
  return tensor.viewed(runtime, view);
}

Value squeeze(Runtime& runtime, Tensor& tensor, const Call& call) {
  const Given chosen = Arguments(call, "dim=None")["dim"];
  std::vector<int> dims;
  for (const int dim : chosen.present() ? chosen.dimensions() : dims)
    dims.push_back(tensor.view.dimension(dim));
  View view = tensor.view;
  for (int dim = view.rank() - 1; dim >= 0; --dim) {
    if (view.sizes[dim] == 1 && (!chosen.present() || contains(dims, dim))) view = view.without(dim);
  }
  return tensor.viewed(runtime, view);
}

Value flatten(Runtime& runtime, Tensor& tensor, const Call& call) {
  const Arguments a(call, "start_dim=0, end_dim=-1");
  const View view = tensor.view.rank() == 0 ? tensor.view.unsqueezed(0) : tensor.view;
  const auto first = view.sizes.begin() + view.dimension(a["start_dim"].integer());
  const auto last = view.sizes.begin() + view.dimension(a["end_dim"].integer()) + 1;
  if (first >= last) throw bad_input("flatten's first dimension comes after its last");
  Sizes shape(view.sizes.begin(), first);
  shape.push_back(View{{first, last}}.elements());
  shape.insert(shape.end(), last, view.sizes.end());
  return reshape(runtime, tensor, shape, true);
}

Value unfold(Runtime& runtime, Tensor& tensor, const Call& call) {
  const Arguments a(call, "dimension, size, step");
  const int dim = tensor.view.dimension(a["dimension"].integer());
  const std::int64_t window = a["size"].integer();
  const std::int64_t step = a["step"].integer();
  if (window < 0 || window > tensor.view.sizes[dim] || step < 1)
    throw bad_input("this window does not fit the tensor");
  View view = tensor.view.sliced(dim, {0, (tensor.view.sizes[dim] - window) / step + 1, step});
  view.sizes.push_back(window);
  view.strides.push_back(tensor.view.strides[dim]);
  return tensor.viewed(runtime, view);
}

Value narrow(Runtime& runtime, Tensor& tensor, const Call& call) {
  const Arguments a(call, "dim, start, length");
  const int dim = tensor.view.dimension(a["dim"].integer());
  python::Slice::Range range = python::Slice(a["start"].value, {}, {}).over(tensor.view.sizes[dim]);
  if (a["length"].integer() < 0 || a["length"].integer() > range.count)
    throw bad_input("this length does not fit the tensor");
  range.count = a["length"].integer();
  return tensor.viewed(runtime, tensor.view.sliced(dim, range));
}

Value refilled(Tensor& tensor, Fill fill) {
  tensor.refill(std::move(fill));
  return &tensor;
}

Value same(Runtime& /*runtime*/, Tensor& tensor, const Call& /*call*/) { return &tensor; }

const Sizes& sizes_of_other(const Call& call) {
  const Given other = Arguments(call, "other")["other"];
  return other.object<Tensor>("a torch tensor").view.sizes;
}

using Method = Value (*)(Runtime&, Tensor&, const Call&);

const std::map<std::string_view, Method> kMethods = {
    {"__len__", [](Runtime&, Tensor& t, const Call&) -> Value { return t.view.sizes[t.view.dimension(0)]; }},
    {"as_strided", as_strided},
    {"broadcast_to",
     [](Runtime& r, Tensor& t, const Call& c) -> Value { return t.viewed(r, t.view.expanded(sizes_of(c))); }},
    {"clone",
     [](Runtime& r, Tensor& t, const Call& c) -> Value {
       return t.copied(r, requested_layout(c, t.view.sizes).value_or(t.view.compacted()), t.type);
     }},
    {"contiguous",
     [](Runtime& r, Tensor& t, const Call& c) -> Value {
       const auto layout = requested_layout(c, t.view.sizes);
       if (!layout && t.view.is_contiguous()) return &t;
       return converted(r, t, t.type, layout.value_or(View::contiguous(t.view.sizes)));
     }},
    {"cpu", same},
    {"cuda", same},
    {"detach", same},
    {"dim", [](Runtime&, Tensor& t, const Call&) -> Value { return t.view.rank(); }},
    {"element_size", [](Runtime&, Tensor& t, const Call&) -> Value { return size_in_bytes(t.type); }},
    {"expand",
     [](Runtime& r, Tensor& t, const Call& c) -> Value { return t.viewed(r, t.view.expanded(sizes_of(c))); }},
    {"expand_as",
     [](Runtime& r, Tensor& t, const Call& c) -> Value {
       return t.viewed(r, t.view.expanded(sizes_of_other(c)));
     }},
    {"fill_", [](Runtime&, Tensor& t,
                 const Call& c) { return refilled(t, fill_with(Arguments(c, "value")["value"])); }},
    {"flatten", flatten},
    {"is_contiguous",
     [](Runtime& r, Tensor& t, const Call& c) -> Value {
       return c.keywords.empty() ? Value(t.view.is_contiguous()) : r.unevaluated("this is_contiguous");
     }},
    {"narrow", narrow},
    {"normal_",
     [](Runtime&, Tensor& t, const Call& c) {
       const Arguments a(c, "mean=0, std=1, **");
       return refilled(t, {Fill::Kind::Normal, a["mean"].real(), a["std"].real()});
     }},
    {"numel", [](Runtime&, Tensor& t, const Call&) -> Value { return t.view.elements(); }},
    {"permute",
     [](Runtime& r, Tensor& t, const Call& c) -> Value { return t.viewed(r, t.view.permuted(sizes_of(c))); }},
    {"requires_grad_", same},
    {"reshape", [](Runtime& r, Tensor& t, const Call& c) { return reshape(r, t, sizes_of(c), true); }},
    {"size", [](Runtime& r, Tensor& t, const Call& c) { return all_or_one(r, t, t.view.sizes, c); }},
    {"squeeze", squeeze},
    {"storage_offset", [](Runtime&, Tensor& t, const Call&) -> Value { return t.view.offset; }},
    {"stride", [](Runtime& r, Tensor& t, const Call& c) { return all_or_one(r, t, t.view.strides, c); }},
    {"t", [](Runtime& r, Tensor& t, const Call&) { return transposed(r, t, 0, -1); }},
    {"to", to},
    {"transpose",
     [](Runtime& r, Tensor& t, const Call& c) {
       const Arguments a(c, "dim0, dim1");
       return transposed(r, t, a["dim0"].integer(), a["dim1"].integer());
     }},
    {"type_as", to},
    {"unfold", unfold},
    {"uniform_",
     [](Runtime&, Tensor& t, const Call& c) {
       const Arguments a(c, "a=0, b|to=1, generator=None");
       if (!(a["a"].real() < a["b"].real()))
         throw bad_input("uniform_ needs a low bound below its high bound");
       return refilled(t, {Fill::Kind::Uniform, a["a"].real(), a["b"].real()});
     }},
    {"unsqueeze",
     [](Runtime& r, Tensor& t, const Call& c) -> Value {
       return t.viewed(r, t.view.unsqueezed(Arguments(c, "dim")["dim"].integer()));
     }},
    {"view", [](Runtime& r, Tensor& t, const Call& c) { return reshape(r, t, sizes_of(c), false); }},
    {"view_as", [](Runtime& r, Tensor& t, const Call& c) { return reshape(r, t, sizes_of_other(c), false); }},
    {"zero_", [](Runtime&, Tensor& t, const Call&) { return refilled(t, constant_fill(0)); }},
};

}  // namespace

std::optional<Value> Tensor::attribute(Runtime& runtime, const std::string& name) {
  if (name == "shape") return runtime.tuple_of(view.sizes);
  if (name == "ndim") return view.rank();
  if (name == "dtype") return dtype_value(runtime, type);
  if (name == "device") return runtime.text("cuda");
  if (name == "data") return this;
  if (name == "mT" || (name == "T" && view.rank() == 2)) return transposed(runtime, *this, -2, -1);

  const bool in_place = name.ends_with('_') && !name.starts_with('_') && name != "requires_grad_";
  if (const auto method = kMethods.find(name); method != kMethods.end()) {
    return runtime.function(
        [this, &runtime, method](const Call& call) { return method->second(runtime, *this, call); },
        in_place ? this : nullptr);
  }
  for (const auto& [spelling, wanted] : kConversions) {
    if (name != spelling) continue;
    return runtime.function(
        [this, &runtime, wanted](const Call&) { return converted(runtime, *this, wanted); });
  }
  python::Opaque* unknown = runtime.unevaluated(fmt::format("the tensor method '{}'", name));
  unknown->member = name;
  if (name.ends_with('_') || name == "T" || contains(kUnknownViews, name)) unknown->may_alias(this);
  return unknown;
}

}  // namespace fusestep::torch
