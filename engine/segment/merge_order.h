#pragma once

#include <vector>

#include "engine/segment/merger.h"

namespace fusestep {

/// Merges groups until no scheduler accepts a larger one. Merging is greedy, so the order decides the result:
///
/// 1. what the user wants uncut, `joined`;
/// 2. elementwise ops with the one op that they all lead to, up to a downcast;
/// 3. downcasts with their producers, so that the narrow tensor is stored;
/// 4. the other edges, those that would carry the most bytes first;
/// 5. views, which cost nothing if they are left over, with their readers and then with their producers;
/// 6. groups that read the same tensor;
/// 7. writes in place with what they write;
/// 8. pairs that lack a reference tensor, with a third group that may have one.
///
/// Acceptance is not monotone, so 3 to 8 repeat while anything merges. Bad input if a tensor of `joined` is
/// still cut at the end.
void merge_groups(Merger& merger, const std::vector<TensorId>& joined);

}  // namespace fusestep
