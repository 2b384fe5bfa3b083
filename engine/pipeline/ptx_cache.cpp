#include "engine/pipeline/ptx_cache.h"

#include "engine/support/containers.h"

namespace fusestep {

std::string PtxCache::compile(const std::string& cuda, const NvrtcOptions& options) {
  const std::scoped_lock lock(mutex_);
  std::pair key(options.architecture, cuda);
  if (const auto found = ptx_.find(key); found != ptx_.end()) return found->second;
  return ptx_.emplace(std::move(key), compile_to_ptx(cuda, options)).first->second;
}

int PtxCache::size() const {
  const std::scoped_lock lock(mutex_);
  return length(ptx_);
}

}  // namespace fusestep
