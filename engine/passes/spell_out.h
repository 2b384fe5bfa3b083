#pragma once

#include <optional>
#include <string>

#include "engine/passes/rebuild.h"

namespace fusestep {

/// Rewrites an op that lowering has no loop nest for into ones that it has, once the sizes are known, adding
/// the tensors on the way. Returns why, or nothing if the op stays.
///
/// A cat drops its empty operands and pads the rest to the full size. A pad of nothing is a fill. A
/// scatter of nothing is a copy. A random tensor is an elementwise function of each element's position.
std::optional<std::string> spell_out(Rebuild& rebuild, Tensor& tensor);

}  // namespace fusestep
