#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/codegen/value_printer.h"

namespace fusestep {

/// The names of the memory that teams work in.
struct TeamMemory {
  std::string scratch;
  std::map<std::pair<TensorId, KernelParameter::Kind>, std::string> workspaces;
};

/// The call of a device helper that a BlockReduce, a GridReduce or a Row becomes, in one or more lines.
std::vector<std::string> teamwork_call(const Statement& statement, ValuePrinter& values,
                                       const TeamMemory& memory);

}  // namespace fusestep
