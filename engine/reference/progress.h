#pragma once

#include <functional>

#include "engine/reference/reference.h"

namespace fusestep {

/// As `resume_reference` for one tensor. After each op, `progress` is told the share of the ops that is done.
Expected follow_reference(const Graph& graph, const std::vector<HostTensor>& inputs, const Checkpoint& start,
                          TensorId wanted, const std::stop_token& stop,
                          const std::function<void(double)>& progress);

}  // namespace fusestep
