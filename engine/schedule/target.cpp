#include "engine/schedule/target.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <vector>

#include "engine/support/error.h"

namespace fusestep {
namespace {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;

std::string plain(std::string_view name) {
  std::string letters;
  for (const unsigned char each : name) {
    if (std::isalnum(each) != 0) letters += static_cast<char>(std::tolower(each));
  }
  return letters;
}

}  // namespace

std::span<const Target> known_targets() {
  static const std::vector<Target> kTargets = {
      {},
      {"A100", 108, 2048, 64 * kKiB, 163 * kKiB, 40 * kMiB},
      {"L4", 58, 1536, 64 * kKiB, 99 * kKiB, 48 * kMiB},
      {"RTX3090", 82, 1536, 64 * kKiB, 99 * kKiB, 6 * kMiB},
      {"RTX4090", 128, 1536, 64 * kKiB, 99 * kKiB, 72 * kMiB},
  };
  return kTargets;
}

const Target& target_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Target& target : known_targets()) {
    if (plain(target.name) == plain(name)) return target;
    names.push_back(target.name);
  }
  throw bad_input(fmt::format("there is no target named '{}'", name), {},
                  fmt::format("the targets are {}", fmt::join(names, ", ")));
}

}  // namespace fusestep
