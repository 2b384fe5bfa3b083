#include "engine/lower/padding.h"

#include <algorithm>

#include "engine/lower/launch_shape.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

constexpr std::int64_t kBanks = 32;
constexpr std::int64_t kBankBytes = 4;
constexpr std::int64_t kLongestRow = 4096;
constexpr std::int64_t kWidestGapBytes = 32;
constexpr std::int64_t kMostRepeats = 1 << 24;  // Keeps the counts from overflowing.

/// One statement's access to a shared buffer, as the first warp makes it the first time.
struct Use {
  Access* access;
  std::int64_t width;
  std::int64_t repeats;
  std::vector<std::int64_t> offsets;
};

class Padder {
 public:
  Padder(Kernel& kernel, IndexAlgebra& algebra) : kernel_(kernel), algebra_(algebra) {
    collect(kernel.body, 1);
  }

  std::vector<Padding> run(std::int64_t spare_bytes) {
    for (const auto& [tensor, uses] : uses_)
      spare_bytes -= kernel_.buffers.at(tensor).elements * bytes_of(tensor);
    std::vector<Padding> paddings;
    for (const auto& [tensor, uses] : uses_) {
      const Padding padding = best_padding(tensor, spare_bytes / bytes_of(tensor));
      if (padding.gap == 0) continue;
      for (const Use& use : uses) {
        Index& offset = use.access->offset;
        offset = offset + algebra_.divide(offset, padding.row).first * padding.gap;
      }
      spare_bytes -= added_by(padding) * bytes_of(tensor);
      kernel_.buffers.at(tensor).elements += added_by(padding);
      paddings.push_back(padding);
    }
    return paddings;
  }

 private:
  [[nodiscard]] std::int64_t bytes_of(TensorId tensor) const {
    return size_in_bytes(kernel_.graph[tensor].type);
  }

  [[nodiscard]] std::int64_t added_by(const Padding& padding) const {
    return (kernel_.buffers.at(padding.tensor).elements - 1) / padding.row * padding.gap;
  }

  void collect(std::vector<Statement>& body, std::int64_t repeats) {
    using enum Statement::Kind;
    for (Statement& statement : body) {
      if (statement.kind == Loop)
        collect(statement.body,
                std::min(repeats * std::min(statement.extent.constant().value_or(1), kMostRepeats),
                         kMostRepeats));
      if (statement.kind != Compute && statement.kind != VectorCopy && statement.kind != Accumulate) continue;
      const std::int64_t width = statement.kind == VectorCopy ? *statement.extent.constant() : 1;
      note(statement.target, width, repeats);
      for (Source& source : statement.sources) {
        if (auto* access = std::get_if<Access>(&source.value)) note(*access, width, repeats);
      }
    }
  }

  void note(Access& access, std::int64_t width, std::int64_t repeats) {
    if (kernel_.graph[access.tensor].memory != MemoryType::Shared) return;
    Use& use = uses_[access.tensor].emplace_back(Use{&access, width, repeats});
    const auto [x, y, z] = kernel_.launch.block;
    for (int lane = 0; lane < std::min(kWarpSize, x * y * z); ++lane) {
      const std::array coordinates = {lane % x, lane / x % y, lane / (x * y)};
      const std::int64_t offset = algebra_.evaluate(access.offset, [&](const Atom& atom, std::int64_t) {
        return is_thread_index(atom.launch) ? coordinates.at(index_of(kThreadIndices, atom.launch)) : 0;
      });
      use.offsets.push_back(std::max<std::int64_t>(offset, 0));
    }
  }

  /// The banks serve 128 bytes' worth of lanes together, and need a pass for each word of the busiest one.
  [[nodiscard]] std::int64_t passes(const Padding& padding) const {
    const std::int64_t bytes = bytes_of(padding.tensor);
    std::int64_t total = 0;
    std::vector<std::int64_t> seen;
    for (const Use& use : uses_.at(padding.tensor)) {
      const std::int64_t words = std::max<std::int64_t>(use.width * bytes / kBankBytes, 1);
      for (std::int64_t first = 0; first < length(use.offsets); first += kBanks / words) {
        seen.clear();
        std::array<std::int64_t, kBanks> load = {};
        for (std::int64_t lane = first; lane < std::min(first + kBanks / words, std::ssize(use.offsets));
             ++lane) {
          const std::int64_t offset = use.offsets[lane];
          const std::int64_t word = (offset + offset / padding.row * padding.gap) * bytes / kBankBytes;
          if (load.at(word % kBanks) > 0 && contains(seen, word)) continue;
          seen.push_back(word);
          ++load.at(word % kBanks);
        }
        total += std::ranges::max(load) * use.repeats;
      }
    }
    return total;
  }

  /// Among equals, the one that adds the least memory.
  [[nodiscard]] Padding best_padding(TensorId tensor, std::int64_t spare_elements) const {
    const std::int64_t widest = std::ranges::max(uses_.at(tensor), {}, &Use::width).width;
    Padding best{tensor};
    best.passes_before = best.passes_after = passes(best);
    const std::int64_t bytes = bytes_of(tensor);
    for (std::int64_t row = kBanks * kBankBytes / bytes; row <= kLongestRow; row *= 2) {
      for (std::int64_t gap = std::max(widest, kBankBytes / bytes); gap * bytes <= kWidestGapBytes;
           gap *= 2) {
        Padding padding{tensor, row, gap, best.passes_before};
        if (added_by(padding) == 0 || added_by(padding) > spare_elements) continue;
        padding.passes_after = passes(padding);
        if (std::pair(padding.passes_after, added_by(padding)) < std::pair(best.passes_after, added_by(best)))
          best = padding;
      }
    }
    return best;
  }

  Kernel& kernel_;
  IndexAlgebra& algebra_;
  std::map<TensorId, std::vector<Use>> uses_;
};

}  // namespace

std::vector<Padding> pad_shared_buffers(Kernel& kernel, IndexAlgebra& algebra, std::int64_t most_bytes) {
  return Padder(kernel, algebra).run(most_bytes);
}

}  // namespace fusestep
