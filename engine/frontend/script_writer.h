#pragma once

#include <string>
#include <vector>

#include "engine/frontend/script.h"

namespace fusestep {

/// A stand-alone script in the direct dialect with the definition and the inputs of `script`, whose manual
/// schedule is exactly `calls`. The script's own schedule is left out.
///
/// The definition is printed from the graph, one line for each tensor and under the tensor's name, so reading
/// the result gives the same tensors, the same inputs and `calls`. Only a name that the written script needs
/// for itself, such as `fd`, changes. A matmul, a Welford and some lookups take several calls in their line,
/// which read back as further tensors with the same results. The graph may be a concrete one.
std::string write_script(const Script& script, const std::vector<ScheduleCall>& calls);

}  // namespace fusestep
