#pragma once

namespace fusestep {

/// The longest shape or list of axes that is read from a script or a dump. It is above the highest rank of a
/// graph, so that a tensor of too high a rank is refused for that, by the op that makes it.
constexpr int kMostDimensionsRead = 64;

}  // namespace fusestep
