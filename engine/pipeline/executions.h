#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/pipeline/run.h"
#include "engine/pipeline/variants.h"

namespace fusestep {

/// A look at what became of one `execute` call. It has a result or an error.
struct ExecutionReport {
  int index = 0;
  const Document& document;  ///< Bound to this call's inputs.
  Reuse reuse;               ///< Its requests are the executions.
  const RunResult* result = nullptr;
  std::optional<Error> error;
};

struct ExecutionsSummary {
  bool ok = false;
  std::string verdict;         ///< One line on all of the executions.
  std::string scope;           ///< Of the first that failed, or else of the first.
  std::optional<Error> error;  ///< What ended them early.
};

/// Runs and judges each `execute` call of the script in order, through one `KernelCache`, and shows each
/// to `observe` before the next one starts.
///
/// Input files are for the first call only, and replaced kernels for the calls that share its compilation.
/// An error in the first call is thrown, as by `run`. One in a later call is reported and ends the script.
ExecutionsSummary run_executions(const Document& document, const RunOptions& options,
                                 const std::function<void(const ExecutionReport&)>& observe);

}  // namespace fusestep
