#include "engine/pipeline/bench/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "engine/data/host_tensor.h"
#include "engine/ir/plain_sizes.h"
#include "engine/lower/kernel.h"
#include "engine/pipeline/traffic.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

constexpr double kMainShare = 0.25;

/// With less than this for each multiprocessor, a kernel is over before more blocks could help.
constexpr std::int64_t kBytesWorthABlock = 16 << 10;

constexpr std::int64_t sectors_for(std::int64_t bytes) { return divided_up(bytes, kSectorBytes); }

/// The tensors from which a tensor with a broadcast axis is computed, and those that have one.
std::set<TensorId> spread_tensors(const Graph& graph, const Segment& segment) {
  std::vector<TensorId> pending;
  for (const auto* tensors : {&segment.inputs, &segment.members}) {
    std::ranges::copy_if(*tensors, std::back_inserter(pending), [&](TensorId tensor) {
      return std::ranges::any_of(graph[tensor].logical, [&](AxisId id) { return graph[id].is_broadcast(); });
    });
  }
  const std::set<TensorId> members(segment.members.begin(), segment.members.end());
  std::set<TensorId> spread;
  while (!pending.empty()) {
    const TensorId tensor = pending.back();
    pending.pop_back();
    if (!spread.insert(tensor).second || !members.contains(tensor)) continue;
    std::ranges::copy(producers(graph[tensor]), std::back_inserter(pending));
  }
  return spread;
}

/// The inputs that the kernel only looks elements up in, each with the lookups into it.
std::map<TensorId, std::vector<TensorId>> looked_up_inputs(const Graph& graph, const Segment& segment) {
  std::map<TensorId, std::vector<TensorId>> lookups;
  std::set<TensorId> read_whole;
  for (const TensorId member : segment.members) {
    const Op& op = graph[member].op;
    for (const TensorId operand : producers(graph[member])) {
      if (op.kind != OpKind::Gather || op.operands[0] != Operand(operand))
        read_whole.insert(operand);
      else if (std::ranges::binary_search(segment.inputs, operand))
        lookups[operand].push_back(member);
    }
  }
  std::erase_if(lookups, [&](const auto& entry) { return read_whole.contains(entry.first); });
  return lookups;
}

/// Where a tensor of the segmentation lies in its buffer.
struct BufferPlace {
  TensorId owner;
  HostTensor layout;
};

BufferPlace buffer_place_of(const Compilation& compilation, TensorId tensor) {
  const Segmentation& segmentation = *compilation.segmentation;
  const Graph& graph = segmentation.graph;
  const Bindings& bindings = compilation.bindings;
  HostTensor layout{graph[tensor].type, bindings.integers(shape_of(graph, tensor))};
  if (const auto alias = segmentation.aliases.find(tensor); alias != segmentation.aliases.end()) {
    const BufferPlace base = buffer_place_of(compilation, alias->second.base);
    layout.strides = bindings.integers(alias->second.strides);
    layout.offset = base.layout.offset + bindings.integer(alias->second.offset);
    return {base.owner, layout};
  }
  if (graph[tensor].is_input()) {
    const Argument& given = bindings.arguments.at(graph[tensor].op.argument);
    layout.strides = given.strides;
    layout.offset = given.offset;
  } else {
    layout.strides = bindings.integers(strides_of(graph, tensor));
  }
  return {tensor, layout};
}

/// A row runs along the dimension of stride 1; without one, it is a single element.
int row_alignment_of(const HostTensor& layout) {
  std::int64_t row = 1;
  std::int64_t elements = std::gcd<std::int64_t>(kSectorBytes, layout.offset);
  for (size_t dim = 0; dim < layout.sizes.size(); ++dim) {
    if (layout.sizes[dim] == 1) continue;
    if (layout.strides[dim] == 1) {
      row = layout.sizes[dim];
    } else {
      elements = std::gcd(elements, layout.strides[dim]);
    }
  }
  return static_cast<int>(
      std::min<std::int64_t>(kSectorBytes, std::gcd(elements, row) * size_in_bytes(layout.type)));
}

/// 0 if the buffer is not accessed in that direction.
int usual_width(const LaunchCounts& counts, const std::string& buffer, Direction direction) {
  std::array<double, 6> bytes = {};
  for (const AccessCounts& access : counts.accesses) {
    if (access.memory != Memory::Global || access.buffer != buffer || access.direction != direction) continue;
    for (size_t width = 0; width < bytes.size(); ++width)
      bytes[width] += static_cast<double>(access.counts.by_width[width] << width);
  }
  const auto* const most = std::ranges::max_element(bytes);
  return *most > 0 ? 1 << (most - bytes.data()) : 0;
}

int loop_divisions_of(const Kernel& kernel) {
  const Atoms& atoms = kernel.atoms;
  std::set<AtomId> used;
  const std::function<void(const Index&)> use = [&](const Index& index) {
    for (const Term& term : index.terms()) {
      for (const AtomId id : term.atoms) {
        if (!used.insert(id).second || atoms[id].kind < Atom::Kind::Div) continue;
        use(atoms[id].left);
        use(atoms[id].right);
      }
    }
  };
  const std::function<void(const std::vector<Statement>&)> walk = [&](const std::vector<Statement>& body) {
    for (const Statement& statement : body) {
      for_each_index(statement, use);
      walk(statement.body);
    }
  };
  walk(kernel.body);

  std::set<std::pair<Index, Index>> divisions;
  for (const AtomId id : used) {
    const Atom& atom = atoms[id];
    if (atom.kind != Atom::Kind::Div && atom.kind != Atom::Kind::Mod) continue;
    if (std::has_single_bit(static_cast<std::uint64_t>(atom.right.constant().value_or(0)))) continue;
    const auto changes_it = [&](AtomId loop) {
      return atoms[loop].kind == Atom::Kind::Loop && atoms.depends_on(atom.left, loop);
    };
    if (std::ranges::any_of(used, changes_it)) divisions.emplace(atom.left, atom.right);
  }
  return length(divisions);
}

class FigureTaker {
 public:
  FigureTaker(const Compilation& compilation, const KernelProfile& profile)
      : compilation_(compilation),
        profile_(profile),
        graph_(compilation.segmentation->graph),
        segment_(compilation.segmentation->segments.at(profile.segment)),
        target_(compilation.options.target()),
        bytes_(traffic_of(compilation, profile.segment).bytes()) {
    for (const auto* tensors : {&segment_.inputs, &segment_.outputs}) {
      for (const TensorId tensor : *tensors) largest_ = std::max(largest_, elements(tensor));
    }
  }

  KernelFigures take() {
    const Kernel& kernel = *compilation_.segments.at(profile_.segment).kernel;
    figures_ = {.segment = profile_.segment,
                .name = profile_.name,
                .blocks = profile_.counts.blocks_in_grid,
                .blocks_counted = profile_.counts.blocks,
                .multiprocessors = target_.multiprocessors,
                .needed_sectors = sectors_for(bytes_),
                .bank_conflicts = scaled(profile_.counters.of(Memory::Shared).excess()),
                .assembled = profile_.assembled,
                .index_bits = 8 * size_in_bytes(kernel.index_type),
                .loop_divisions = loop_divisions_of(kernel)};
    if (profile_.occupancy) figures_.resident_blocks = profile_.occupancy->blocks * target_.multiprocessors;
    allow_for_lookups();
    count_sectors();
    measure_widths();
    judge();
    return figures_;
  }

 private:
  [[nodiscard]] double elements(TensorId tensor) const {
    return stored_elements(graph_, tensor, compilation_.bindings);
  }
  [[nodiscard]] bool is_main(TensorId tensor) const { return elements(tensor) > kMainShare * largest_; }

  [[nodiscard]] std::int64_t scaled(std::int64_t count) const {
    const LaunchCounts& counts = profile_.counts;
    return std::llround(
        std::min(0x1p62, static_cast<double>(count) * static_cast<double>(counts.blocks_in_grid) /
                             static_cast<double>(std::max<std::int64_t>(counts.blocks, 1))));
  }

  /// The bytes of each buffer that the kernel reads only as small broadcast operands.
  [[nodiscard]] std::map<std::string, std::int64_t> broadcast_buffers() const {
    const std::set<TensorId> spread = spread_tensors(graph_, segment_);
    std::map<std::string, std::int64_t> buffers;
    std::vector<std::string> others;
    for (const TensorId input : segment_.inputs) {
      const std::string& buffer = graph_[buffer_place_of(compilation_, input).owner].name;
      const double bytes = elements(input) * size_in_bytes(graph_[input].type);
      if (spread.contains(input) && !is_main(input) && 2 * bytes <= static_cast<double>(target_.l2_bytes)) {
        buffers[buffer] += static_cast<std::int64_t>(bytes);
      } else {
        others.push_back(buffer);
      }
    }
    for (const std::string& buffer : others) buffers.erase(buffer);
    return buffers;
  }

  /// Along the innermost dimension each index picks one element, which costs a whole sector and is no vector.
  void allow_for_lookups() {
    for (const auto& [input, lookups] : looked_up_inputs(graph_, segment_)) {
      const Shape strides = buffer_place_of(compilation_, input).layout.strides;
      double picked = 0;
      for (const TensorId lookup : lookups)
        picked += strides.at(graph_[lookup].op.dims[0]) == 1 ? elements(lookup) : 0;
      if (picked == 0) continue;
      scattered_.insert(input);
      const double whole = elements(input) * size_in_bytes(graph_[input].type) / kSectorBytes;
      const double counted = std::min(whole, picked * size_in_bytes(graph_[input].type) / kSectorBytes);
      figures_.needed_sectors += std::llround(std::min(whole, picked) - counted);
    }
  }

  void count_sectors() {
    const std::map<std::string, std::int64_t> broadcasts = broadcast_buffers();
    const auto& parameters = compilation_.segments[profile_.segment].launch.parameters;
    for (const AccessCounts& access : profile_.buffers) {
      if (access.memory != Memory::Global) continue;
      std::int64_t sectors = scaled(access.counts.transactions);
      const auto operand = broadcasts.find(access.buffer);
      if (operand != broadcasts.end() && access.direction == Direction::Load) {
        const std::int64_t again = sectors - sectors_for(operand->second);
        if (again > 0) figures_.broadcasts.push_back({access.buffer, operand->second, again});
        sectors = std::min(sectors, sectors_for(operand->second));
      }
      figures_.sectors += sectors;
      const auto is_workspace = [&](const KernelParameter& parameter) {
        return parameter.name == access.buffer && (parameter.kind == KernelParameter::Kind::Workspace ||
                                                   parameter.kind == KernelParameter::Kind::Counters);
      };
      if (std::ranges::any_of(parameters, is_workspace)) figures_.workspace_sectors += sectors;
    }
    std::ranges::sort(figures_.broadcasts, {}, &BroadcastOperand::name);
  }

  void measure_widths() {
    for (const auto* tensors : {&segment_.inputs, &segment_.outputs}) {
      for (const TensorId tensor : *tensors) {
        const auto [owner, layout] = buffer_place_of(compilation_, tensor);
        widest_span_ = std::max(widest_span_, slots_spanned(layout.sizes, layout.strides));
        if (!is_main(tensor) || scattered_.contains(tensor)) continue;
        figures_.row_alignment = std::min(figures_.row_alignment, row_alignment_of(layout));
        const int width = usual_width(profile_.counts, graph_[owner].name,
                                      tensors == &segment_.inputs ? Direction::Load : Direction::Store);
        if (width == 0 || (figures_.access_bytes > 0 && width >= figures_.access_bytes)) continue;
        figures_.access_bytes = width;
        narrowest_ = graph_[tensor].name;
      }
    }
  }

  [[nodiscard]] bool fits_32_bits() const {
    constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
    return widest_span_ <= kMost && std::ranges::all_of(segment_.members, [&](TensorId member) {
             return elements(member) <= static_cast<double>(kMost);
           });
  }

  void judge() {
    KernelFigures& figures = figures_;
    const auto miss = [&](const char* kind, std::string text) {
      figures.misses.push_back({kind, std::move(text)});
    };
    if (profile_.counts.cut_short) miss("finding", "a check failed, so the counts are incomplete");
    if (figures.row_alignment >= kSectorBytes && figures.sector_ratio() > kMostSectorRatio) {
      miss("sectors", fmt::format("{:.3f} times the sectors needed, above {}", figures.sector_ratio(),
                                  kMostSectorRatio));
    }
    if (figures.access_bytes > 0 &&
        figures.access_bytes < std::min(figures.row_alignment, kFullVectorBytes)) {
      miss("width",
           fmt::format("{} is accessed {} bits at a time, where its rows allow {}", narrowest_,
                       8 * figures.access_bytes, 8 * std::min(figures.row_alignment, kFullVectorBytes)));
    }
    if (figures.bank_conflicts > 0) miss("bank-conflicts", "shared memory has bank conflicts");
    if (figures.assembled && figures.assembled->spill_store_bytes > 0)
      miss("spills", "registers are spilled");
    if (figures.index_bits > 32 && fits_32_bits()) miss("index", "32-bit indices would reach every element");
    if (figures.blocks < std::min(target_.multiprocessors, bytes_ / kBytesWorthABlock)) {
      miss("grid", fmt::format("{} of the {} multiprocessors get no block",
                               target_.multiprocessors - figures.blocks, target_.multiprocessors));
    }
  }

  const Compilation& compilation_;
  const KernelProfile& profile_;
  const Graph& graph_;
  const Segment& segment_;
  const Target& target_;
  std::int64_t bytes_;
  double largest_ = 0;
  std::set<TensorId> scattered_;
  std::int64_t widest_span_ = 0;
  std::string narrowest_;
  KernelFigures figures_;
};

}  // namespace

double KernelFigures::sector_ratio() const {
  return static_cast<double>(sectors) / static_cast<double>(std::max<std::int64_t>(needed_sectors, 1));
}

KernelFigures figures_of(const Compilation& compilation, const KernelProfile& profile) {
  return FigureTaker(compilation, profile).take();
}

}  // namespace fusestep
