#include "viz/memory_map.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "engine/data/host_tensor.h"
#include "engine/support/containers.h"
#include "engine/support/wording.h"
#include "viz/text.h"

namespace fusestep::viz {
namespace {

using Index = std::vector<std::int64_t>;

constexpr int kIndicesKept = 4;
constexpr std::int64_t kMostVisits = 1 << 17;

constexpr float kLabelSize = 12;
constexpr float kCellPadding = 10;
constexpr float kCellHeight = 26;
constexpr float kNarrowestCell = 9;
constexpr float kWidestCell = 56;

bool is_repeated(const StoredTensor& tensor, int dim) {
  return tensor.strides[dim] == 0 && tensor.sizes[dim] > 1;
}

/// The dimensions along which the slot changes, the slowest first.
std::vector<int> stepping_dimensions(const StoredTensor& tensor) {
  std::vector<int> dims;
  for (int dim = 0; dim < length(tensor.sizes); ++dim) {
    if (tensor.sizes[dim] > 1 && tensor.strides[dim] > 0) dims.push_back(dim);
  }
  std::ranges::stable_sort(dims, std::greater{}, [&](int dim) { return tensor.strides[dim]; });
  return dims;
}

/// Tries, in each dimension, only the indices from which the faster dimensions can still reach the range.
class SlotSearch {
 public:
  SlotSearch(const StoredTensor& tensor, std::int64_t first, std::int64_t count)
      : tensor_(tensor), dims_(stepping_dimensions(tensor)), index_(tensor.sizes.size()), first_(first) {
    found_.slots.resize(count);
  }

  SlotRange run() && {
    if (tensor_.slots() > 0) visit(0, tensor_.offset - first_, tensor_.slots() - 1 - tensor_.offset);
    return std::move(found_);
  }

 private:
  /// `slot` counts from the start of the range; the dimensions from `depth` on add up to `reach` to it.
  void visit(int depth, std::int64_t slot, std::int64_t reach) {
    const std::int64_t end = std::ssize(found_.slots);
    if (depth == length(dims_)) {
      if (slot >= 0 && slot < end && ++found_.slots[slot].elements <= kIndicesKept)
        found_.slots[slot].indices.push_back(index_);
      return;
    }
    const std::int64_t size = tensor_.sizes[dims_[depth]];
    const std::int64_t stride = tensor_.strides[dims_[depth]];
    const std::int64_t rest = reach - (size - 1) * stride;
    const std::int64_t lowest = slot + rest >= 0 ? 0 : (-(slot + rest) - 1) / stride + 1;
    for (std::int64_t at = lowest; at < size && slot + at * stride < end && found_.complete; ++at) {
      index_[dims_[depth]] = at;
      found_.complete = ++visits_ <= kMostVisits;
      visit(depth + 1, slot + at * stride, rest);
    }
  }

  const StoredTensor& tensor_;
  std::vector<int> dims_;
  Index index_;
  std::int64_t first_;
  std::int64_t visits_ = 0;
  SlotRange found_;
};

/// Whether each dimension steps over all that the faster ones span, so that no two elements can meet.
bool is_nested(const StoredTensor& tensor) {
  std::int64_t reach = tensor.slots() - 1 - tensor.offset;
  return std::ranges::all_of(stepping_dimensions(tensor), [&](int dim) {
    reach -= (tensor.sizes[dim] - 1) * tensor.strides[dim];
    return tensor.strides[dim] > reach;
  });
}

/// How many slots hold an element, if that can be told without a long count.
std::optional<std::int64_t> slots_used(const StoredTensor& tensor, std::int64_t stored, std::int64_t span) {
  if (is_nested(tensor)) return stored;
  if (span > kMostVisits / 8) return std::nullopt;
  const SlotRange range = slots_from(tensor, tensor.offset, span);
  if (!range.complete) return std::nullopt;
  return std::ranges::count_if(range.slots, [](const Slot& slot) { return slot.elements > 0; });
}

std::string index_text(const StoredTensor& tensor, const Index& index, std::string_view separator) {
  std::vector<std::string> entries;
  for (int dim = 0; dim < length(index); ++dim)
    entries.push_back(is_repeated(tensor, dim) ? ":" : std::to_string(index[dim]));
  return fmt::to_string(fmt::join(entries, separator));
}

std::string slot_tip(const StoredTensor& tensor, std::int64_t number, const Slot& slot, bool complete) {
  std::string tip = fmt::format("slot {}, byte {}", number, number * size_in_bytes(tensor.type));
  if (number < tensor.offset) return tip + "\nbefore the offset";
  if (slot.elements == 0) return tip + (complete ? "\na gap: no element lies here" : "\nnot counted");
  for (const Index& index : slot.indices)
    tip += fmt::format("\n{}[{}]", tensor.ref.name, index_text(tensor, index, ", "));
  if (slot.elements > kIndicesKept)
    tip += fmt::format("\nand {}{} more", complete ? "" : "at least ", slot.elements - kIndicesKept);
  if (tensor.repeats() > 1) tip += fmt::format("\nrepeated {} times by stride 0", tensor.repeats());
  return tip;
}

Colour element_colour(const StoredTensor& tensor, const Index& index, const Palette& palette) {
  std::int64_t row = 0;
  for (int dim = 0; dim + 1 < length(index); ++dim)
    row = row * (is_repeated(tensor, dim) ? 1 : tensor.sizes[dim]) + index[dim];
  const bool runs = !index.empty() && tensor.sizes.back() > 1;
  const float along = runs ? float(index.back()) / float(tensor.sizes.back() - 1) : 0;
  return mix(palette.surface, palette.nth(int(row % std::ssize(palette.series))), 0.58F - 0.36F * along);
}

Index last_index(const StoredTensor& tensor) {
  Index last = tensor.sizes;
  for (std::int64_t& entry : last) --entry;
  return last;
}

/// The whole index if all of them fit, else the entry that changes fastest if all of those do.
std::string cell_label(const StoredTensor& tensor, const Slot& slot, float width) {
  const auto fits = [&](const std::string& text) { return text_width(text, kLabelSize) <= width; };
  if (slot.elements > 1) {
    const std::string count = fmt::format("×{}", slot.elements);
    return fits(count) ? count : "";
  }
  const Index last = last_index(tensor);
  if (fits(index_text(tensor, last, ","))) return index_text(tensor, slot.indices[0], ",");
  const std::vector<int> dims = stepping_dimensions(tensor);
  if (dims.empty() || !fits(std::to_string(last[dims.back()]))) return "";
  return std::to_string(slot.indices[0][dims.back()]);
}

/// Elements that overlap share the cell as stripes, and repeats are a stack of cards.
void paint_elements(Picture& picture, const StoredTensor& tensor, const Slot& slot, Rect area,
                    const Palette& palette) {
  if (tensor.repeats() > 1) {
    constexpr Point kShift{3, 3};
    picture.add(Box{{area.min + kShift, area.max}, 2, {}, {palette.broadcast}});
    area.max = area.max - kShift;
  }
  const Point stripe{area.width(), area.height() / float(slot.indices.size())};
  for (int nth = 0; nth < length(slot.indices); ++nth) {
    picture.add(Box{Rect::at(area.min + Point{0, stripe.y * float(nth)}, stripe),
                    slot.elements > 1 ? 0.F : 2.F, element_colour(tensor, slot.indices[nth], palette)});
  }
  if (slot.elements > 1) picture.add(Box{area, 0, {}, {palette.bad}});
  const std::string label = cell_label(tensor, slot, area.width());
  if (!label.empty()) picture.add_centred({area.centre(), label, kLabelSize, palette.text});
}

void add_computed(std::vector<StoredTensor>& stored, const Compilation& compilation, TensorId tensor,
                  std::string role) {
  const Graph& graph = compilation.segmentation->graph;
  const TensorRef ref = ref_of(graph, tensor);
  if (std::ranges::find(stored, ref, &StoredTensor::ref) != stored.end() || graph[tensor].is_input()) return;
  const Bindings& bindings = compilation.bindings;
  StoredTensor& added = stored.emplace_back(
      StoredTensor{ref, std::move(role), graph[tensor].type, bindings.integers(shape_of(graph, tensor))});
  const auto& aliases = compilation.segmentation->aliases;
  auto alias = aliases.find(tensor);
  added.strides =
      bindings.integers(alias == aliases.end() ? strides_of(graph, tensor) : alias->second.strides);
  // A view or an in-place output is drawn in the storage that it shares.
  for (; alias != aliases.end(); alias = aliases.find(alias->second.base)) {
    const Tensor& base = graph[alias->second.base];
    added.offset += bindings.integer(alias->second.offset);
    if (base.is_input()) added.offset += bindings.arguments.at(base.op.argument).offset;
    if (!aliases.contains(alias->second.base)) added.role += " in the storage of " + base.name;
  }
}

void add_kernel_outputs(std::vector<StoredTensor>& stored, const Compilation& compilation) {
  const Graph& graph = compilation.segmentation->graph;
  for (const Cut& cut : compilation.segmentation->cuts) {
    for (const TensorId tensor : cut.tensors) {
      if (!is_output(graph, tensor)) add_computed(stored, compilation, tensor, "crosses a cut");
    }
  }
  for (const GraphOutput& output : graph.outputs) add_computed(stored, compilation, output.tensor, "output");
}

}  // namespace

std::int64_t StoredTensor::slots() const {
  return contains(sizes, 0) ? 0 : offset + slots_spanned(sizes, strides);
}

std::int64_t StoredTensor::repeats() const {
  Index repeated;
  for (int dim = 0; dim < length(sizes); ++dim) {
    if (is_repeated(*this, dim)) repeated.push_back(sizes[dim]);
  }
  return element_count(repeated);
}

std::vector<StoredTensor> stored_tensors(const Compilation& compilation) {
  std::vector<StoredTensor> stored;
  if (!compilation.script) return stored;
  const Graph& script = compilation.script->graph;
  const std::vector<Argument>& arguments = compilation.bindings.arguments;
  for (int index = 0; index < std::min(length(script.inputs), length(arguments)); ++index) {
    const Argument& given = arguments[index];
    if (!given.is_tensor || !script.inputs[index].tensor.valid()) continue;
    stored.push_back({ref_of(script, script.inputs[index].tensor), "input", given.type, given.sizes,
                      given.strides, given.offset});
  }
  if (compilation.segmentation) add_kernel_outputs(stored, compilation);
  for (StoredTensor& tensor : stored) tensor.summary = layout_summary(tensor);
  return stored;
}

std::string layout_summary(const StoredTensor& tensor) {
  const std::int64_t elements = element_count(tensor.sizes);
  if (elements == 0) return "It has no elements, and takes no memory.";
  const std::int64_t stored = elements / tensor.repeats();
  const std::int64_t span = tensor.slots() - tensor.offset;
  std::vector<std::string> traits;
  if (const auto used = slots_used(tensor, stored, span)) {
    if (*used < span) traits.push_back(fmt::format("{} in gaps", counted(span - *used, "slot")));
    if (*used < stored)
      traits.push_back(fmt::format("{} on top of others", counted(stored - *used, "element")));
  } else {
    traits.emplace_back(stored > span ? "elements overlap" : "its dimensions interleave");
  }
  if (tensor.repeats() > 1) traits.push_back(fmt::format("stride 0 repeats each {} times", tensor.repeats()));
  if (traits.empty()) traits.emplace_back("dense");
  return fmt::format("{} in {}{}: {}.", counted(elements, "element"), counted(span, "slot"),
                     tensor.offset > 0 ? fmt::format(" from offset {}", tensor.offset) : "",
                     fmt::join(traits, "; "));
}

SlotRange slots_from(const StoredTensor& tensor, std::int64_t first, std::int64_t count) {
  return SlotSearch(tensor, first, count).run();
}

MemoryGrid memory_grid(const StoredTensor& tensor, Point room) {
  const std::int64_t slots = tensor.slots();
  if (slots == 0) return {};
  MemoryGrid grid{.gutter = text_width(std::to_string(slots), kLabelSize) + kCellPadding};
  const float width = std::max(room.x - grid.gutter, kNarrowestCell);
  const auto fitting = [&](float cell) { return std::max<std::int64_t>(std::int64_t(width / cell), 1); };

  const float labelled =
      std::max(text_width(index_text(tensor, last_index(tensor), ","), kLabelSize) + kCellPadding, 28.F);
  grid.columns = std::min(std::int64_t(std::bit_floor(std::uint64_t(fitting(labelled)))), slots);
  const std::vector<int> dims = stepping_dimensions(tensor);
  if (dims.size() > 1) {
    const std::int64_t pitch = tensor.strides[dims[dims.size() - 2]];
    if (pitch <= fitting(kNarrowestCell))
      grid.columns = pitch * std::max<std::int64_t>(grid.columns / 2 / pitch, 1);
  }
  grid.cell = {std::min(std::floor(width / float(grid.columns)), std::max(labelled, kWidestCell)),
               kCellHeight};
  grid.rows = (slots - 1) / grid.columns + 1;
  grid.rows_in_sight = std::clamp<std::int64_t>(std::int64_t(room.y / kCellHeight), 1, grid.rows);
  return grid;
}

Picture paint_memory(const StoredTensor& tensor, const MemoryGrid& grid, std::int64_t first_row,
                     const Palette& palette) {
  const std::int64_t first = first_row * grid.columns;
  const SlotRange range =
      slots_from(tensor, first, std::min(grid.rows_in_sight * grid.columns, tensor.slots() - first));
  Picture picture{
      .size = {grid.gutter + grid.cell.x * float(grid.columns), grid.cell.y * float(grid.rows_in_sight)}};
  for (std::int64_t nth = 0; nth < std::ssize(range.slots); ++nth) {
    const auto [row, column] = std::div(nth, grid.columns);
    const Rect area = Rect::at({grid.gutter + grid.cell.x * float(column), grid.cell.y * float(row)},
                               grid.cell - Point{grid.cell.x > 2 * kNarrowestCell ? 2.F : 1.F, 3});
    if (column == 0)
      picture.add(Label{{0, area.centre().y}, std::to_string(first + nth), kLabelSize, palette.faint});
    const Slot& slot = range.slots[nth];
    if (slot.elements > 0) {
      paint_elements(picture, tensor, slot, area, palette);
    } else if (first + nth < tensor.offset) {
      picture.add(Box{area, 2, palette.border});
    } else {
      picture.add(Box{area.grown(-0.5F), 2, {}, {range.complete ? palette.faint : palette.border}});
    }
    picture.hotspots.push_back({area, slot_tip(tensor, first + nth, slot, range.complete), tensor.ref});
  }
  return picture;
}

}  // namespace fusestep::viz
