#include "tests/property/fusions.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/ir/builder.h"
#include "engine/ir/shape_ops.h"
#include "engine/passes/concretize.h"

namespace fusestep::property {
namespace {

constexpr int kHighestRank = 4;

/// What is wanted of one dimension of a new input.
struct Wanted {
  std::int64_t size = 1;
  bool is_broadcast = false;  ///< It is expanded if its size is not 1.
};

class FusionMaker {
 public:
  FusionMaker(Random& random, Family family) : random_(random), family_(family) {}

  Script make() {
    last_ = input(first_shape());
    const int ops = random_.between(1, is_chain() ? 4 : 7);
    for (int op = 0; op < ops || graph()[last_].is_input(); ++op) last_ = next(operand());
    if (family_ == Family::Reduction) last_ = reduce(cast(last_, DataType::Float), false);
    if (random_.percent(30)) add_factor_input();
    add_outputs();
    for (const TensorId tensor : graph().tensors.ids())
      builder_.name(tensor, fmt::format("T{}", tensor.index));
    return {.dialect = Dialect::Direct, .graph = builder_.finish(), .executions = {{.inputs = recipes_}}};
  }

 private:
  [[nodiscard]] const Graph& graph() const { return builder_.graph(); }
  [[nodiscard]] bool is_chain() const { return family_ == Family::Chain || family_ == Family::Reduction; }
  [[nodiscard]] std::int64_t most_elements() const { return family_ == Family::Large ? 100'000 : 400; }
  [[nodiscard]] int rank(TensorId tensor) const { return rank_of(graph(), tensor); }

  [[nodiscard]] std::vector<Wanted> shape(TensorId tensor) const {
    std::vector<Wanted> dims;
    for (const AxisId axis : dimensions(graph(), tensor))
      dims.push_back({bindings_.integer(graph()[axis].size()), graph()[axis].is_broadcast()});
    return dims;
  }

  /// As if nothing were empty, since a pad can fill it.
  static std::int64_t elements(const std::vector<Wanted>& dims) {
    std::int64_t count = 1;
    for (const Wanted dim : dims) count *= std::max<std::int64_t>(dim.size, 1);
    return count;
  }

  static bool stretches(Wanted dim) { return dim.is_broadcast && dim.size == 1; }

  /// A size by which a tensor of this shape can grow and stay small; 1 if there is none.
  std::int64_t size_to_add(const std::vector<Wanted>& dims) {
    if (family_ == Family::Views && random_.percent(3)) return 0;
    for (int attempt = 0; attempt < 8; ++attempt) {
      const int size = family_ == Family::Large && random_.percent(60)
                           ? random_.pick({64, 128, 130, 257, 1000, 1024, 4099, 20000, 65537})
                           : random_.pick({1, 2, 2, 3, 3, 4, 4, 4, 5, 5, 7, 7, 8, 8, 11, 12, 16, 33, 67});
      if (size * elements(dims) <= most_elements()) return size;
    }
    return 1;
  }

  std::vector<Wanted> first_shape() {
    std::vector<Wanted> dims(std::max(random_.pick({0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4}), lowest_rank()));
    for (const int dim : random_.permutation(length(dims)))
      dims[dim] = {random_.percent(8) ? 1 : size_to_add(dims), random_.percent(10)};
    return dims;
  }

  [[nodiscard]] int lowest_rank() const { return is_chain() ? 1 : 0; }

  DataType random_type() {
    using enum DataType;
    return random_.percent(65) ? Float : random_.pick({Int32, Int, Half, BFloat16, Double, Bool});
  }

  TensorId input(const std::vector<Wanted>& dims) {
    const int count = length(dims);
    const bool is_plain = random_.percent(65);
    std::vector<int> order = random_.permutation(count);
    if (is_plain) std::ranges::sort(order, std::greater());
    Argument argument{.type = random_type(), .offset = is_plain ? 0 : random_.pick({0, 0, 1, 4})};
    argument.strides.resize(count);
    std::vector<InputDimension> declared(count);
    std::int64_t span = 1;
    for (int speed = 0; speed < count; ++speed) {
      const int dim = index_of(order, speed);
      const auto [size, is_broadcast] = dims[dim];
      const int gap = is_plain || size == 1 ? 0 : random_.pick({0, 0, 1, 4});
      const bool is_static = size == 1 ? is_broadcast : random_.percent(50);
      declared[dim] = {is_static ? size : -1, gap == 0, is_broadcast && size != 1};
      if (is_broadcast) continue;
      argument.strides[dim] = span + gap;
      span = argument.strides[dim] * std::max<std::int64_t>(size, 1);
    }
    for (const Wanted dim : dims) argument.sizes.push_back(dim.size);
    const bool is_bool = argument.type == DataType::Bool;
    add_recipe({.argument = argument,
                .storage_elements = argument.offset + span,
                .fill = {Fill::Kind::Integer, is_bool ? 0.0 : 1.0, is_bool ? 2.0 : 10.0}});
    return builder_.input_tensor(declared, argument.type, order);
  }

  /// An Int that schedules can split by.
  void add_factor_input() {
    add_recipe(
        {.argument = {
             .is_tensor = false, .type = DataType::Int, .scalar = std::int64_t{random_.between(1, 5)}}});
    builder_.input_scalar(DataType::Int);
  }

  void add_recipe(InputRecipe recipe) {
    recipe.stream = length(recipes_);
    bindings_.arguments.push_back(recipe.argument);
    recipes_.push_back(std::move(recipe));
  }

  TensorId operand() {
    return is_chain() || random_.percent(65) ? last_ : random_.pick(graph().tensors.ids());
  }

  TensorId call(std::string_view name, std::vector<Operand> operands) {
    return std::get<TensorId>(builder_.elementwise(elementwise(name), std::move(operands)));
  }

  TensorId cast(TensorId tensor, DataType type) { return std::get<TensorId>(builder_.cast(tensor, type)); }

  /// Arithmetic on two Bools would stay Bool, and hide what went in.
  TensorId as_number(TensorId tensor) {
    return graph()[tensor].type == DataType::Bool ? cast(tensor, DataType::Int32) : tensor;
  }

  TensorId next(TensorId tensor) {
    const bool has_views = family_ == Family::Views || family_ == Family::Large;
    if (has_views && rank(tensor) > 0 && random_.percent(family_ == Family::Views ? 40 : 12))
      return view(tensor);
    const int choice = random_.below(is_chain() ? 70 : 100);
    if (choice < 12) return unary(as_number(tensor));
    if (choice < 40) return combine(tensor, partner(tensor));
    if (choice < 45) return where(as_number(tensor));
    if (choice < 54) return rank(tensor) < kHighestRank ? broadcast(tensor) : tensor;
    if (choice < 58) return expand(tensor);
    if (choice < 62) return squeeze(tensor);
    if (choice < 70) return builder_.permute(tensor, random_.permutation(rank(tensor)));
    if (rank(tensor) == 0) return tensor;
    return choice < 85 ? reduce(tensor, random_.percent(25)) : combine(tensor, reduce(tensor, true));
  }

  TensorId unary(TensorId tensor) {
    switch (random_.below(4)) {
      case 0: return call("neg", {tensor});
      case 1: return call("set", {tensor});
      case 2: return cast(tensor, random_.pick({DataType::Float, DataType::Double, DataType::Int}));
      default: return call("add", {tensor, Scalar(random_.between(1, 3))});  // Turns a stray 0 into more.
    }
  }

  TensorId combine(TensorId first, TensorId second) {
    first = as_number(first);
    const std::string_view name = random_.pick({"add", "add", "add", "sub", "mul"});
    return random_.percent(50) || name == "sub" ? call(name, {first, as_number(second)})
                                                : call(name, {second, first});
  }

  TensorId where(TensorId tensor) {
    const TensorId condition = call("gt", {input(shape(tensor)), Scalar(3)});
    return call("where", {condition, tensor, Scalar(7)});
  }

  [[nodiscard]] bool fit_together(TensorId first, TensorId second) const {
    if (rank(second) != rank(first)) return rank(second) == 0;
    std::vector<Wanted> ours = shape(first);
    const std::vector<Wanted> theirs = shape(second);
    for (int dim = 0; dim < length(ours); ++dim) {
      if (stretches(ours[dim])) ours[dim] = theirs[dim];
      if (!stretches(theirs[dim]) && ours[dim].size != theirs[dim].size) return false;
    }
    return elements(ours) <= most_elements();
  }

  /// A tensor that can be added to `tensor`: an old one, or one that is made to fit.
  TensorId partner(TensorId tensor) {
    std::vector<TensorId> old = graph().tensors.ids();
    std::erase_if(old, [&](TensorId each) { return !fit_together(tensor, each); });
    if (!is_chain() && random_.percent(length(old) > 1 ? 60 : 10)) return random_.pick(old);
    std::vector<Wanted> dims = shape(tensor);
    for (Wanted& dim : dims) dim = {stretches(dim) ? size_to_add(dims) : dim.size, random_.percent(8)};
    if (dims.empty() || random_.percent(45)) return input(dims);
    return smaller_partner(dims);
  }

  /// A tensor with some of these dimensions, broadcast to all of them.
  TensorId smaller_partner(const std::vector<Wanted>& dims) {
    std::vector<bool> is_new(dims.size());
    for (const int dim : random_.subset(length(dims))) is_new[dim] = true;
    std::vector<Wanted> kept;
    for (int dim = 0; dim < length(dims); ++dim) {
      if (!is_new[dim]) kept.push_back(dims[dim]);
    }
    const bool counts = kept.size() == 1 && random_.percent(20);
    const TensorId source = counts ? builder_.iota(kept[0].size, 1, 2, DataType::Int) : input(kept);
    return builder_.broadcast(random_.percent(50) ? unary(as_number(source)) : source, is_new);
  }

  TensorId broadcast(TensorId tensor) {
    std::vector<bool> is_new(rank(tensor) + 1);
    is_new[random_.below(length(is_new))] = true;
    const TensorId wider = builder_.broadcast(tensor, is_new);
    if (random_.percent(25)) return expand(wider);
    return random_.percent(70) ? combine(wider, partner(wider)) : wider;
  }

  TensorId expand(TensorId tensor) {
    std::vector<Wanted> dims = shape(tensor);
    if (std::ranges::none_of(dims, stretches)) return tensor;
    std::vector<Scalar> sizes;
    for (Wanted& dim : dims) sizes.emplace_back(stretches(dim) ? dim.size = size_to_add(dims) : -1);
    return builder_.expand(tensor, sizes);
  }

  TensorId squeeze(TensorId tensor) {
    const std::vector<Wanted> dims = shape(tensor);
    for (const int dim : random_.permutation(length(dims) > lowest_rank() ? length(dims) : 0)) {
      if (dims[dim].size == 1 || (dims[dim].is_broadcast && dims[dim].size > 1))
        return builder_.squeeze(tensor, {dim}, dims[dim].size != 1);
    }
    return tensor;
  }

  TensorId reduce(TensorId tensor, bool keepdim) {
    const bool is_empty = std::ranges::any_of(shape(tensor), [](Wanted dim) { return dim.size == 0; });
    const std::string_view name = is_empty ? "sum" : random_.pick({"sum", "sum", "sum", "max", "min"});
    return builder_.reduce(name, tensor, random_.subset(rank(tensor)), keepdim);
  }

  TensorId view(TensorId tensor) {
    const int dim = random_.below(rank(tensor));
    const int choice = random_.below(elements(shape(tensor)) * 2 > most_elements() ? 12 : 22);
    const TensorId result = choice < 6    ? reshape(tensor, dim)
                            : choice < 12 ? slice(tensor, dim)
                            : choice < 16 ? pad(tensor, dim)
                            : choice < 20 ? cat(tensor, dim)
                                          : tile(tensor, dim);
    // This enters the sizes that the script's graph leaves open into the bindings.
    GuardedSizes sizes(bindings_);
    Trace trace;
    concretize(builder_.finish(), bindings_, sizes, trace);
    return result;
  }

  /// Joins `dim` with the next dimension, or takes a factor off it, or both.
  TensorId reshape(TensorId tensor, int dim) {
    std::vector<Scalar> sizes;
    for (const Wanted each : shape(tensor)) sizes.emplace_back(each.size);
    if (dim + 1 < length(sizes) && random_.percent(60)) {
      sizes[dim] = sizes[dim] * sizes[dim + 1];
      sizes.erase(sizes.begin() + dim + 1);
    }
    const int factor = random_.between(1, 4);
    if (sizes[dim] % factor == 0 && length(sizes) < kHighestRank) {
      sizes[dim] = sizes[dim] / factor;
      sizes.insert(sizes.begin() + dim + random_.below(2), factor);
    }
    if (product(sizes) != 0 && random_.percent(30)) sizes[dim] = -1;
    return shape_ops::reshape(builder_, tensor, sizes);
  }

  TensorId slice(TensorId tensor, int dim) {
    std::vector<Scalar> ends;
    for (const Wanted each : shape(tensor)) ends.emplace_back(each.size);
    std::vector<Scalar> starts(ends.size());
    std::vector<Scalar> steps(ends.size(), 1);
    const int size = std::max(static_cast<int>(*ends[dim].integer()), 1);
    const int start = random_.percent(40) ? 0 : random_.below(size);
    starts[dim] = start;
    ends[dim] = random_.percent(4) ? start : random_.between(start + 1, size + 1);
    steps[dim] = random_.pick({1, 1, 1, 1, 2, 3});
    return shape_ops::slice(builder_, tensor, starts, ends, steps);
  }

  TensorId pad(TensorId tensor, int dim) {
    const int lowest = shape(tensor)[dim].size > 1 ? -1 : 0;
    std::vector<Scalar> widths(2 * static_cast<size_t>(rank(tensor) - dim - 1));
    widths.insert(widths.end(), {random_.between(lowest, 2), random_.between(lowest, 4)});
    return shape_ops::pad(builder_, tensor, widths, Scalar(5));
  }

  TensorId cat(TensorId tensor, int dim) {
    std::vector<Wanted> dims = shape(tensor);
    dims[dim].size = random_.between(0, static_cast<int>(dims[dim].size));
    const TensorId other = cast(random_.percent(40) ? tensor : input(dims), graph()[tensor].type);
    return shape_ops::cat(builder_,
                          random_.percent(50) ? std::vector{tensor, other} : std::vector{other, tensor}, dim);
  }

  TensorId tile(TensorId tensor, int dim) {
    std::vector<Scalar> repeats(rank(tensor), 1);
    repeats[dim] = 2;
    return shape_ops::tile(builder_, tensor, repeats);
  }

  void add_outputs() {
    std::vector<TensorId> read;
    for (const Tensor& tensor : graph().tensors) {
      for (const TensorId producer : producers(tensor)) read.push_back(producer);
    }
    for (const TensorId tensor : graph().tensors.ids()) {
      const bool also = !is_chain() && !graph()[tensor].is_input() && random_.percent(10);
      if (contains(read, tensor) && !also) continue;
      builder_.add_output(random_.percent(10) && family_ != Family::Reduction
                              ? builder_.stride_order(tensor, random_.permutation(rank(tensor)))
                              : tensor);
    }
  }

  Random& random_;
  Family family_;
  GraphBuilder builder_;
  Bindings bindings_;
  std::vector<InputRecipe> recipes_;
  TensorId last_;
};

}  // namespace

Script random_fusion(Random& random, Family family) { return FusionMaker(random, family).make(); }

std::vector<Argument> arguments_of(const Script& script) {
  std::vector<Argument> arguments;
  for (const InputRecipe& recipe : script.executions.at(0).inputs) arguments.push_back(recipe.argument);
  return arguments;
}

}  // namespace fusestep::property
