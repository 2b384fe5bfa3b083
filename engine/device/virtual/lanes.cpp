#include "engine/device/virtual/lanes.h"

#include <cstdlib>

namespace fusestep::vgpu {

#if defined(__x86_64__)
bool host_has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2") &&
         std::getenv("FUSESTEP_NO_AVX2") == nullptr;
}
#endif

}  // namespace fusestep::vgpu
