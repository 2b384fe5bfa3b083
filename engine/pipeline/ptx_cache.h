#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "engine/nvrtc/nvrtc.h"

namespace fusestep {

/// `compile_to_ptx`, once for each source and architecture. May be called from several threads.
class PtxCache {
 public:
  std::string compile(const std::string& cuda, const NvrtcOptions& options);

  /// How many sources went through NVRTC.
  [[nodiscard]] int size() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<int, std::string>, std::string> ptx_;
};

}  // namespace fusestep
