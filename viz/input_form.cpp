#include "viz/input_form.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <filesystem>
#include <ranges>

#include "engine/data/files.h"
#include "engine/data/generate.h"
#include "engine/data/npy.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"
#include "viz/text.h"

namespace fusestep::viz {
namespace {

using Integers = std::vector<std::int64_t>;

constexpr std::int64_t kLongestList = 16;
constexpr std::int64_t kMostSlots = std::int64_t{1} << 48;

/// Values that are given travel inside the recipe, which is copied with every compilation.
constexpr std::int64_t kMostGivenSlots = std::int64_t{1} << 23;

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view kSeparators = " \t,[]()";
  std::vector<std::string_view> words;
  for (size_t start = text.find_first_not_of(kSeparators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(kSeparators, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(kSeparators, end);
  }
  return words;
}

template <typename Value>
bool parse(std::string_view word, Value& value) {
  const auto [rest, failure] = std::from_chars(word.data(), word.data() + word.size(), value);
  return failure == std::errc{} && rest == word.data() + word.size();
}

Integers read_counts(std::string_view text, std::string_view noun) {
  Integers counts;
  for (const std::string_view word : words_of(text)) {
    std::int64_t& count = counts.emplace_back();
    if (!parse(word, count) || count < 0 || count > kMostSlots) {
      throw bad_input(fmt::format("'{}' is no {}", printable(word), noun), {},
                      "give whole numbers from 0 to 2^48, with commas between them");
    }
  }
  return counts;
}

Number read_number(std::string_view word) {
  if (std::int64_t whole = 0; parse(word, whole)) return whole;
  if (double real = 0; parse(word, real)) return real;
  if (word == "true" || word == "True") return std::int64_t{1};
  if (word == "false" || word == "False") return std::int64_t{0};
  throw bad_input(fmt::format("'{}' is no number", printable(word)));
}

std::vector<Number> read_numbers(std::string_view text) {
  std::vector<Number> numbers;
  for (const std::string_view word : words_of(text)) numbers.push_back(read_number(word));
  return numbers;
}

std::string list_text(const Integers& list) { return fmt::to_string(fmt::join(list, ", ")); }

std::string list_text(const std::vector<Number>& values, DataType type) {
  std::vector<std::string> words;
  for (const Number value : values) words.push_back(number_text(value, type));
  return fmt::to_string(fmt::join(words, ", "));
}

Error too_many_values() {
  return unsupported(fmt::format("the window loads values into at most {} slots of memory", kMostGivenSlots),
                     {}, "`fusestep run --inputs FOLDER` takes files of any size");
}

HostTensor load(const std::string& path) {
  constexpr std::uintmax_t kMostBytes = (kMostGivenSlots + 1024) * sizeof(double);
  std::error_code failure;
  const std::uintmax_t bytes = std::filesystem::file_size(path, failure);
  if (failure) throw bad_file(path, fmt::format("{} cannot be read: {}", printable(path), failure.message()));
  if (bytes > kMostBytes) throw too_many_values();
  return read_npy(path);
}

Integers following_strides(const InputForm& form, const Integers& sizes) {
  const Argument& was = form.start.argument;
  if (sizes == was.sizes) return was.strides;
  if (sizes.size() != was.sizes.size()) return row_major_strides(sizes);
  Integers strides(sizes.size());
  std::int64_t packed = 1;
  std::int64_t was_packed = 1;
  for (const int dim : std::views::reverse(form.order)) {
    if (form.expanded[dim]) continue;
    const bool stepped = was.sizes[dim] > 1 && !contains(was.sizes, 0);
    const std::int64_t gap = stepped ? was.strides[dim] - was_packed : 0;
    strides[dim] = std::max<std::int64_t>(std::min(packed, kMostSlots) + gap, 1);
    packed = element_count({strides[dim], std::max<std::int64_t>(sizes[dim], 1)});
    if (stepped) was_packed = element_count({was.strides[dim], was.sizes[dim]});
  }
  return strides;
}

void resize(InputForm& form, const Integers& sizes) {
  form.sizes = list_text(sizes);
  if (!form.own_strides) form.strides = list_text(following_strides(form, sizes));
}

template <typename Value>
std::vector<Value> repeated_to(const std::vector<Value>& values, std::int64_t count) {
  std::vector<Value> longer;
  for (std::int64_t nth = 0; nth < count && !values.empty(); ++nth)
    longer.push_back(values[nth % std::ssize(values)]);
  return longer;
}

void follow_sizes(InputForm& form) {
  const Integers sizes = read_counts(form.sizes, "size");
  const std::int64_t count = element_count(sizes);
  resize(form, sizes);
  form.file.clear();
  const auto words = repeated_to(words_of(form.values), count <= kLongestList ? count : 0);
  form.values = fmt::to_string(fmt::join(words, ", "));
}

void follow_file(InputForm& form) {
  if (form.file.empty()) return;
  const HostTensor given = load(form.file);
  const bool listed = takes_values(form) && given.count() <= kLongestList;
  form.values = listed ? list_text(given.values(), given.type) : "";
  resize(form, given.sizes);
}

/// The values of the slots, from those of the elements. Gaps get a value that a wrong read would show.
Fill laid_out(const std::vector<Number>& values, const InputRecipe& recipe) {
  constexpr std::int64_t kInGaps = 77;
  const Argument& argument = recipe.argument;
  if (recipe.storage_elements > kMostGivenSlots) throw too_many_values();
  Fill fill{.kind = Fill::Kind::Values,
            .values = std::vector<Number>(recipe.storage_elements, convert(kInGaps, argument.type))};
  std::vector<bool> taken(recipe.storage_elements);
  SlotWalk walk(argument.sizes, argument.strides, argument.offset);
  for (std::int64_t position = 0; position < std::ssize(values); ++position) {
    const std::int64_t slot = walk.next();
    const Number value = convert(values[position], argument.type);
    const auto refuse = [&](std::string_view fault) {
      return bad_input(fmt::format("element {} is {}, {}", index_at(position, argument.sizes),
                                   as_double(values[position]), fault));
    };
    if (!is_floating(argument.type) && as_double(value) != as_double(values[position]))
      throw refuse(fmt::format("which {} cannot hold", name_of(argument.type)));
    if (taken[slot] && number_text(fill.values[slot], argument.type) != number_text(value, argument.type))
      throw refuse("but these strides give its slot to an element of another value too");
    fill.values[slot] = value;
    taken[slot] = true;
  }
  return fill;
}

Argument scalar_of(const InputForm& form) {
  const std::vector<Number> numbers = read_numbers(form.values);
  if (numbers.size() != 1)
    throw bad_input(fmt::format("a scalar is one number, but there are {}", numbers.size()));
  Argument argument = form.start.argument;
  argument.scalar = numbers[0];
  const bool truth = argument.type == DataType::Bool &&
                     (numbers[0] == Number{std::int64_t{0}} || numbers[0] == Number{std::int64_t{1}});
  if (std::holds_alternative<double>(numbers[0]) || is_floating(argument.type)) {
    argument.type = DataType::Double;
    argument.scalar = as_double(numbers[0]);
  } else if (!truth) {
    argument.type = DataType::Int;
  }
  return argument;
}

/// A dimension of size 0 or 1 does not show how it would be laid out if it grew, but the definition does.
void learn_layout(InputForm& form, const Graph& graph, TensorId tensor) {
  const Argument& given = form.start.argument;
  const bool defined = tensor.valid() && rank_of(graph, tensor) == length(given.sizes);
  const bool telling = std::ranges::all_of(given.sizes, [](std::int64_t size) { return size > 1; });
  form.order =
      defined && !telling ? allocation_order(graph, tensor) : contiguity_of(given.sizes, given.strides).order;
  for (int dim = 0; dim < length(given.sizes); ++dim) {
    form.expanded.push_back(given.sizes[dim] > 1
                                ? given.strides[dim] == 0
                                : defined && graph[graph[tensor].logical[dim]].expanded_extent.has_value());
  }
}

InputForm form_of(const InputRecipe& recipe, std::uint64_t seed) {
  const Argument& argument = recipe.argument;
  InputForm form{.start = recipe,
                 .sizes = list_text(argument.sizes),
                 .strides = list_text(argument.strides),
                 .offset = std::to_string(argument.offset)};
  if (takes_values(form) && recipe.storage_elements <= kMostGivenSlots)
    form.values = list_text(generate(recipe, seed).values(), argument.type);
  return form;
}

/// The inputs of a saved run are its files, of which the scalars of a list share one.
void adopt_files(std::vector<InputForm>& forms, const Document& opened) {
  const std::vector<Argument>& resolved = opened.compilation.bindings.arguments;
  int position = -1;
  for (int index = 0; index < std::min(length(forms), length(resolved)); ++index) {
    InputForm& form = forms[index];
    if (form.start.list_entry <= 0) ++position;
    const auto path = std::filesystem::path(opened.inputs.directory) / fmt::format("in{}.npy", position);
    std::error_code ignored;
    if (!resolved[index].is_tensor) {
      form.start.argument = resolved[index];
      form.values = number_text(resolved[index].scalar, resolved[index].type);
    } else if (std::filesystem::exists(path, ignored)) {
      form.file = path.string();
      if (takes_values(form)) form.values = list_text(resolved[index].elements);
    }
  }
}

}  // namespace

std::vector<InputForm> forms_for(const Document& opened, int call) {
  const auto& script = opened.compilation.script;
  if (!script) return {};
  std::vector<InputForm> forms;
  for (const InputRecipe& recipe : script->executions.at(call).inputs) {
    const GraphInput defined = forms.size() < script->graph.inputs.size()
                                   ? script->graph.inputs[forms.size()]
                                   : GraphInput{.name = fmt::format("input {}", forms.size())};
    InputForm& form = forms.emplace_back(form_of(recipe, opened.inputs.seed));
    form.name = defined.name;
    learn_layout(form, script->graph, defined.tensor);
  }
  if (call == 0 && !opened.inputs.directory.empty()) adopt_files(forms, opened);
  return forms;
}

bool takes_values(const InputForm& form) {
  const Argument& argument = form.start.argument;
  return !argument.is_tensor || (kind_of(argument.type) == TypeKind::Integer && argument.sizes.size() <= 1 &&
                                 (argument.sizes.empty() || argument.sizes[0] <= kLongestList));
}

void follow_edit(InputForm& form, InputField edited) {
  form.edited = true;
  switch (edited) {
    case InputField::Sizes: return follow_sizes(form);
    case InputField::Strides:
      form.own_strides = !words_of(form.strides).empty();
      return resize(form, read_counts(form.sizes, "size"));
    case InputField::Offset: return;
    case InputField::Values:
      form.file.clear();
      if (form.start.argument.sizes.size() == 1 && !words_of(form.values).empty())
        resize(form, {std::ssize(words_of(form.values))});
      return;
    case InputField::File: return follow_file(form);
  }
}

Argument argument_of(const InputForm& form) {
  if (!form.edited) return form.start.argument;
  if (!form.start.argument.is_tensor) return scalar_of(form);
  Argument argument = form.start.argument;
  argument.sizes = read_counts(form.sizes, "size");
  argument.strides = read_counts(form.strides, "stride");
  argument.elements.clear();
  if (argument.sizes.size() != argument.strides.size()) {
    throw bad_input(fmt::format("it has {} but {}", counted(length(argument.sizes), "size"),
                                counted(length(argument.strides), "stride")),
                    {}, "clear the strides to have them follow the sizes");
  }
  const Integers offset = read_counts(form.offset, "offset");
  if (offset.size() > 1) throw bad_input("the offset is one number");
  argument.offset = offset.empty() ? 0 : offset[0];
  if (std::max(element_count(argument.sizes), slots_spanned(argument.sizes, argument.strides)) > kMostSlots)
    throw bad_input("no memory holds a tensor of these sizes and strides");
  return argument;
}

InputRecipe recipe_of(const InputForm& form) {
  InputRecipe recipe = form.start;
  if (!form.edited && form.file.empty()) return recipe;
  const Argument& argument = recipe.argument = argument_of(form);
  if (!argument.is_tensor) return recipe;
  recipe.storage_elements = argument.offset + slots_spanned(argument.sizes, argument.strides);

  const std::int64_t count = element_count(argument.sizes);
  const std::vector<Number> values = form.file.empty() ? read_numbers(form.values) : load(form.file).values();
  if (!form.file.empty() || !values.empty()) {
    if (std::ssize(values) != count) {
      throw bad_input(
          fmt::format("it has {} but {}", counted(count, "element"), counted(std::ssize(values), "value")));
    }
    recipe.fill = laid_out(values, recipe);
  } else if (recipe.fill.kind == Fill::Kind::Values) {
    if (recipe.storage_elements > kMostGivenSlots) throw too_many_values();
    recipe.fill.values = repeated_to(recipe.fill.values, recipe.storage_elements);
    recipe.fill.values.resize(recipe.storage_elements);
  }
  return recipe;
}

Contiguity promised_contiguity(const Graph& graph, TensorId tensor) {
  const Tensor& defined = graph[tensor];
  Contiguity promised{.order = allocation_order(graph, tensor)};
  for (int dim = 0; dim < length(defined.logical); ++dim) {
    const bool packed = defined.layout.contiguous.empty() || defined.layout.contiguous[dim];
    promised.flags.push_back(graph[defined.logical[dim]].is_broadcast() ? std::nullopt
                                                                        : std::optional(packed));
  }
  return promised;
}

std::string declared_shape_text(const Graph& graph, TensorId tensor) {
  Integers sizes;
  for (const Scalar& size : shape_of(graph, tensor)) sizes.push_back(size.integer().value_or(-1));
  return fmt::format("{}", sizes);
}

std::string flags_text(const Contiguity& contiguity) {
  std::vector<std::string_view> words;
  for (const int dim : contiguity.order) {
    const std::optional<bool> flag = contiguity.flags[dim];
    words.emplace_back(!flag ? "None" : *flag ? "True" : "False");
  }
  return fmt::format("[{}]", fmt::join(words, ", "));
}

std::string stride_order_text(const Contiguity& contiguity) {
  const int rank = length(contiguity.order);
  std::vector<int> ranks(rank);
  for (int place = 0; place < rank; ++place) ranks[contiguity.order[place]] = rank - 1 - place;
  return fmt::format("{}", ranks);
}

}  // namespace fusestep::viz
