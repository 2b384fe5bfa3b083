#include "engine/frontend/dump/assumptions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "engine/frontend/dump/reader.h"
#include "engine/ir/index_sources.h"
#include "engine/ir/root_map.h"
#include "engine/ir/symbols.h"
#include "engine/support/containers.h"
#include "engine/support/union_find.h"

namespace fusestep::dump {

std::optional<std::string> Assumptions::text(const std::string& name) {
  asked_.insert(name);
  const auto found = settings.assumed.find(name);
  return found == settings.assumed.end() ? std::nullopt : std::optional(found->second);
}

void Assumptions::refuse(const std::string& name, std::string_view wanted) {
  if (!malformed_)
    malformed_ =
        bad_input(fmt::format("--assume {} takes {}, not '{}'", name, wanted, settings.assumed.at(name)));
}

std::optional<Number> Assumptions::number(const std::string& name, DataType type) {
  const std::optional<std::string> given = text(name);
  if (!given) return std::nullopt;
  if (*given == "true" || *given == "false") return Number(std::int64_t{*given == "true" ? 1 : 0});
  const auto parsed = [&](auto value) {
    const auto [end, error] = std::from_chars(given->data(), given->data() + given->size(), value);
    return error == std::errc() && end == given->data() + given->size() ? std::optional<Number>(value)
                                                                        : std::nullopt;
  };
  const std::optional<Number> value = is_floating(type) ? parsed(0.0) : parsed(std::int64_t{0});
  if (!value) refuse(name, is_floating(type) ? "a number" : "a whole number");
  return value;
}

std::optional<DataType> Assumptions::type(const std::string& name) {
  const std::optional<std::string> given = text(name);
  if (!given) return std::nullopt;
  const std::optional<DataType> found =
      data_type_named(*given) ? data_type_named(*given) : type_spelled(*given);
  if (!found) refuse(name, "a dtype such as Float, Half or Int");
  return found;
}

std::optional<std::vector<std::string>> Assumptions::list(const std::string& name) {
  const std::optional<std::string> given = text(name);
  if (!given) return std::nullopt;
  std::vector<std::string> parts;
  for (const auto part : std::views::split(*given, ',')) {
    const std::string& word = parts.emplace_back(part.begin(), part.end());
    if (is_scalar_name(word) || (!word.empty() && word.size() < 10 && std::ranges::all_of(word, is_digit)))
      continue;
    refuse(name, "a list such as 64,i1");
    return std::nullopt;
  }
  return parts;
}

void Assumptions::assume(const std::string& what, const std::string& name, const std::string& value) {
  add_once(assumed_[what], name + "=" + value);
}

void Assumptions::check() const {
  if (malformed_) throw Error(*malformed_);
  for (const std::string& name : settings.assumed | std::views::keys) {
    if (asked_.contains(name)) continue;
    throw bad_input(fmt::format("the dump leaves nothing open that is called '{}'", name), {},
                    fmt::format("--assume can set {}", fmt::join(asked_, ", ")));
  }
}

std::vector<Note> Assumptions::notes() const {
  std::vector<Note> found;
  for (const auto& [what, values] : assumed_) {
    found.push_back({fmt::format("the dump does not give {}; assumed: {} (set with --assume NAME=VALUE)",
                                 what, fmt::join(values, " "))});
  }
  return found;
}

namespace {

constexpr std::int64_t kMostInputElements = std::int64_t{1} << 50;

/// Values for the open integers, one for each class of those that must be equal.
class OpenSizes {
 public:
  OpenSizes(const Graph& graph, const std::vector<OpenValue>& open) : graph_(graph), classes_(length(open)) {
    std::map<std::string, int> named;
    for (const OpenValue& value : open) {
      const int place = places_.emplace(value.symbol, length(places_)).first->second;
      classes_.join(place, named.emplace(value.name, place).first->second);
    }
    for (const TensorId tensor : graph.tensors.ids()) join_operands(tensor);
    size_t most = 0;
    for (const Tensor& tensor : graph.tensors) {
      const auto is_open = [&](AxisId axis) { return !graph[axis].size().is_constant(); };
      most = std::max<size_t>(most, std::ranges::count_if(tensor.root, is_open));
    }
    usual_ = most <= 3 ? 64 : most == 4 ? 16 : most == 5 ? 8 : 2;
  }

  /// The first value of a class stays.
  void offer(const Scalar& symbol, std::int64_t value) { fixed_.emplace(class_of(symbol), value); }

  void settle() {
    for (const auto& [symbol, value] : constants_) offer(symbol, value);
    for (const Tensor& tensor : graph_.tensors) {
      if (tensor.op.kind != OpKind::Slice) continue;
      const std::vector<Scalar> shape = shape_of(graph_, std::get<TensorId>(tensor.op.operands[0]));
      for (int each = 0; each < length(tensor.op.sizes); ++each) {
        const std::int64_t bound = tensor.op.sizes[each].integer().value_or(0);
        if (!places_.contains(shape[each / 2]) || bound > (1 << 20)) continue;
        std::int64_t& least = least_[class_of(shape[each / 2])];
        least = std::max(least, each % 2 == 0 && bound > 0 ? 2 * bound : bound);
      }
    }
    for (const Tensor& tensor : graph_.tensors) {
      if (tensor.op.kind == OpKind::Reshape && !contains(tensor.op.sizes, Scalar(-1))) balance(tensor);
    }
  }

  [[nodiscard]] std::int64_t of(const Scalar& symbol) const {
    const int own = class_of(symbol);
    if (fixed_.contains(own)) return fixed_.at(own);
    return std::max(usual_, least_.contains(own) ? least_.at(own) : 0);
  }

 private:
  [[nodiscard]] int class_of(const Scalar& symbol) const { return classes_.find(places_.at(symbol)); }

  void equate(const Scalar& left, const Scalar& right) {
    if (places_.contains(left) && places_.contains(right)) classes_.join(places_.at(left), places_.at(right));
    if (places_.contains(left) && right.integer() > 1) constants_.emplace_back(left, *right.integer());
    if (places_.contains(right) && left.integer() > 1) constants_.emplace_back(right, *left.integer());
  }

  void join_operands(TensorId id) {
    const Tensor& tensor = graph_[id];
    const Op& op = tensor.op;
    for (const Requirement& bound : op.requirements) {
      if (op.label == "select" && places_.contains(bound.low)) constants_.emplace_back(bound.low, 0);
    }
    for (int slot = 0; slot < length(op.operands); ++slot) {
      const auto* producer = std::get_if<TensorId>(&op.operands[slot]);
      if (producer == nullptr || op.kind == OpKind::Reshape) continue;
      for (const auto& [theirs, ours] : root_map(graph_, id, slot))
        equate(graph_[theirs].size(), graph_[ours].size());
      const std::vector<Scalar> shape = shape_of(graph_, *producer);
      for (int dim = 0; op.kind == OpKind::Broadcast && dim < length(shape); ++dim)
        equate(shape[dim], op.sizes[op.dims[dim]]);
      if (op.kind != OpKind::Squeeze) continue;
      for (const int dim : op.dims) {
        if (places_.contains(shape[dim]) && !graph_[dimensions(graph_, *producer)[dim]].is_broadcast())
          constants_.emplace_back(shape[dim], 1);
      }
    }
  }

  /// As a double, which cannot overflow; 0 if it depends on more than the open values.
  [[nodiscard]] double elements(const std::vector<Scalar>& shape) const {
    double count = 1;
    for (const Scalar& size : shape) {
      count *= as_double(evaluate(size, Overflow::Refused, [this](const Symbol& symbol) -> Number {
        return places_.contains(Scalar::symbol(symbol)) ? of(Scalar::symbol(symbol)) : 0;
      }));
    }
    return count;
  }

  /// Tries each free class as the one that takes up the difference, with ever smaller sizes for the others.
  void balance(const Tensor& reshape) {
    const std::vector<Scalar> from = shape_of(graph_, std::get<TensorId>(reshape.op.operands[0]));
    const std::vector<Scalar>& to = reshape.op.sizes;
    if (elements(from) == elements(to)) return;
    std::vector<int> free;
    for (const auto* shape : {&from, &to}) {
      for (const Scalar& size : *shape) {
        for (const Scalar& symbol : symbols_in(size)) {
          if (places_.contains(symbol) && !fixed_.contains(class_of(symbol)))
            add_once(free, class_of(symbol));
        }
      }
    }
    for (std::int64_t others = usual_; others > 0; others /= 2) {
      for (const int chosen : free) {
        for (const int each : free) fixed_[each] = each == chosen ? 1 : others;
        const double ratio = std::max(elements(from), elements(to)) / std::min(elements(from), elements(to));
        fixed_[chosen] = as_integer(ratio);
        if (ratio > (others > 1 ? 1 : 0) && elements(from) == elements(to)) return;
      }
    }
    for (const int each : free) fixed_.erase(each);
  }

  const Graph& graph_;
  std::map<Scalar, int> places_;
  UnionFind classes_;
  std::vector<std::pair<Scalar, std::int64_t>> constants_;
  std::map<int, std::int64_t> fixed_;
  std::map<int, std::int64_t> least_;
  std::int64_t usual_ = 0;
};

InputRecipe dense_input(const Graph& graph, TensorId id, const std::map<Scalar, Number>& values) {
  const Tensor& tensor = graph[id];
  InputRecipe recipe{.argument = {.type = tensor.type, .position = tensor.position}, .storage_elements = 1};
  for (const Scalar& size : shape_of(graph, id))
    recipe.argument.sizes.push_back(as_integer(size.is_constant() ? size.value() : values.at(size)));
  recipe.argument.strides.resize(recipe.argument.sizes.size());
  const std::vector<int> order = allocation_order(graph, id);
  for (const int dim : std::views::reverse(order)) {
    const std::int64_t size = recipe.argument.sizes[dim];
    if (size < 0 || (size > 0 && recipe.storage_elements > kMostInputElements / size)) {
      throw bad_input(fmt::format("{} cannot have the sizes {}", tensor.name, recipe.argument.sizes),
                      tensor.position);
    }
    if (graph[tensor.logical[dim]].expanded_extent) continue;
    recipe.argument.strides[dim] = recipe.storage_elements;
    recipe.storage_elements *= size;
  }
  if (!is_floating(tensor.type))
    recipe.fill = {Fill::Kind::Integer, 0, tensor.type == DataType::Bool ? 2. : 10.};
  return recipe;
}

}  // namespace

Execution assume_inputs(const Graph& graph, const std::vector<OpenValue>& open, Assumptions& assumptions) {
  OpenSizes sizes(graph, open);
  std::map<Scalar, Number> values;
  std::set<std::string> given;
  std::map<int, std::optional<std::vector<std::int64_t>>> shapes;
  for (const OpenValue& each : open) {
    const Symbol& symbol = *each.symbol.as_symbol();
    std::optional<Number> value = assumptions.number(each.name, each.symbol.type());
    if (!each.alias.empty() && assumptions.text(each.alias))
      value = assumptions.number(each.alias, DataType::Int);
    if (!value && symbol.kind == Symbol::Kind::Size && assumptions.settings.given_shape) {
      if (!shapes.contains(symbol.owner))
        shapes[symbol.owner] = assumptions.settings.given_shape(symbol.owner);
      const auto& shape = shapes[symbol.owner];
      if (shape && symbol.index < length(*shape)) value = (*shape)[symbol.index];
    }
    if (!value) continue;
    values[each.symbol] = *value;
    given.insert(each.name);
    if (each.symbol.type() == DataType::Int) sizes.offer(each.symbol, as_integer(*value));
  }
  sizes.settle();
  for (const OpenValue& each : open) {
    if (values.contains(each.symbol)) continue;
    const DataType type = each.symbol.type();
    const Number value = is_floating(type) ? Number(0.5) : type == DataType::Int ? sizes.of(each.symbol) : 1;
    values[each.symbol] = value;
    const Symbol& symbol = *each.symbol.as_symbol();
    const auto& given_shape = assumptions.settings.given_shape;
    const bool has_file = symbol.kind == Symbol::Kind::Argument && given_shape && given_shape(symbol.owner);
    if (has_file || given.contains(each.name)) continue;
    assumptions.assume(each.alias.empty() ? "the values of its scalars" : "its sizes", each.name,
                       std::visit([](auto number) { return fmt::format("{}", number); }, value));
  }

  Execution execution;
  for (const GraphInput& input : graph.inputs) {
    const int index = length(execution.inputs);
    if (input.tensor.valid()) {
      execution.inputs.emplace_back(dense_input(graph, input.tensor, values)).stream = index;
      continue;
    }
    const DataType literal = is_floating(input.type)        ? DataType::Double
                             : input.type == DataType::Bool ? DataType::Bool
                                                            : DataType::Int;
    const Number value = values.at(Scalar::symbol({Symbol::Kind::Argument, index}, input.type));
    execution.inputs.push_back(
        {{.is_tensor = false, .type = literal, .scalar = value, .position = input.position}});
  }
  return execution;
}

}  // namespace fusestep::dump
