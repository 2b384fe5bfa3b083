#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "tests/property/random.h"

namespace fusestep::property {

inline std::uint64_t setting(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): no test sets one.
  return text == nullptr ? otherwise : std::stoull(text);
}

/// Runs `one_case` on the seeds from FUSESTEP_SEED on, FUSESTEP_CASES times. A case returns what went wrong,
/// or nothing. Returns whether it ran at least as many as `usual`, which statistics can then rely on.
template <typename Case>
bool for_each_case(std::uint64_t usual, Case one_case) {
  constexpr int kMostReports = 5;
  const std::uint64_t first = setting("FUSESTEP_SEED", 1);
  const std::uint64_t cases = setting("FUSESTEP_CASES", usual);
  int reports = 0;
  for (std::uint64_t seed = first; seed < first + cases && reports < kMostReports; ++seed) {
    Random random(seed);
    const std::string complaint = one_case(random);
    if (complaint.empty()) continue;
    ADD_FAILURE() << fmt::format("Repeat with FUSESTEP_SEED={} FUSESTEP_CASES=1\n{}", seed, complaint);
    ++reports;
  }
  return cases >= usual && reports == 0;
}

}  // namespace fusestep::property
