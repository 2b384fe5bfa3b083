#pragma once

#include "engine/lower/statements.h"

namespace fusestep {

/// Walks the loop tree and gives the kernel's statements: loops, allocations, each tensor's op, the start and
/// the end of each reduction, and barriers. Conditions are still on the statements that they belong to.
std::vector<Statement> build_loop_nest(const LoopModel& model, const Kernel& kernel, Indexer& indexer,
                                       IndexAlgebra& algebra, StatementMaker& maker);

}  // namespace fusestep
