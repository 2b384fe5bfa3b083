#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fusestep {

/// The statements leave their result in one of the registers h (16 bits), r (32), d (64) and p (a predicate),
/// which start as 0. They may use h1, r1 to r3, wide and q, and 512 shared bytes s. i is the lane, and m
/// points to 64 global bytes that start with `kFirstWord` and go on with zeros.
struct InstructionCase {
  static constexpr std::uint64_t kFirstWord = 0x8877665544332211;
  static constexpr int kAlone = -1;

  std::string statements;
  std::uint64_t expected;  ///< `kFirstWord` if the thread never gets to its end.
  int lane = kAlone;       ///< Otherwise a whole warp runs, and this lane's result counts.
  std::string finding;     ///< The kind of the one finding that is expected, if any is.
};

struct InstructionCases {
  std::string behaviour;
  std::vector<InstructionCase> cases;
};

/// The expected values follow from the definitions in the PTX specification. Where it leaves a result open,
/// as for a division by zero or an approximation, they are the virtual GPU's choice.
const std::vector<InstructionCases>& instruction_cases();

}  // namespace fusestep
