#pragma once

#include <array>
#include <cstdint>

#include "engine/ir/data_type.h"

/// The generator behind `OpKind::Random`: Philox 4x32-10 (Salmon et al., SC 2011).
///
/// An element of Float takes the top 24 bits of the word at its row-major position, and one of Double 52 bits
/// of two words. Read as a fraction, they are the uniform draw. The normal draw is the quantile at the middle
/// of that fraction's step, sqrt(2) erfinv(2 x middle - 1), which is never infinite.
namespace fusestep::philox {

inline constexpr int kRounds = 10;
inline constexpr std::array<std::uint32_t, 2> kMultipliers = {0xD2511F53, 0xCD9E8D57};
inline constexpr std::array<std::uint32_t, 2> kKeySteps = {0x9E3779B9, 0xBB67AE85};

constexpr int fraction_bits(DataType type) { return type == DataType::Double ? 52 : 24; }

constexpr std::array<std::uint32_t, 4> block(std::array<std::uint32_t, 4> counter,
                                             std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < kRounds; ++round) {
    const std::uint64_t first = std::uint64_t{kMultipliers[0]} * counter[0];
    const std::uint64_t second = std::uint64_t{kMultipliers[1]} * counter[2];
    counter = {
        static_cast<std::uint32_t>(second >> 32) ^ counter[1] ^ key[0], static_cast<std::uint32_t>(second),
        static_cast<std::uint32_t>(first >> 32) ^ counter[3] ^ key[1], static_cast<std::uint32_t>(first)};
    key = {key[0] + kKeySteps[0], key[1] + kKeySteps[1]};
  }
  return counter;
}

/// The seed is the key. The counter holds the offset and `index` / 4, and the rest picks one of four words.
constexpr std::int64_t word(std::int64_t seed, std::int64_t offset, std::int64_t index) {
  const auto part = [](std::int64_t bits, int shift) { return static_cast<std::uint32_t>(bits >> shift); };
  return block({part(offset, 0), part(offset, 32), part(index, 2), part(index, 34)},
               {part(seed, 0), part(seed, 32)})[index & 3];
}

}  // namespace fusestep::philox
