#pragma once

#include <string_view>
#include <vector>

namespace fusestep {

/// The CUDA lines that one PTX instruction came from. Both count from 1; 0 is none.
struct PtxOrigin {
  int line = 0;     ///< In the kernel itself: for an inlined function, the line that calls it.
  int inlined = 0;  ///< In that function.

  friend bool operator==(PtxOrigin, PtxOrigin) = default;
};

/// One for each line of `ptx`, from its `.loc` directives. Only instructions have an origin.
std::vector<PtxOrigin> ptx_origins(std::string_view ptx);

}  // namespace fusestep
