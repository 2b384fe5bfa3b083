#pragma once

#include <cuda.h>

#include <map>
#include <string>
#include <vector>

/// How tests steer the stand-in for the CUDA driver, and what it has seen.
///
/// The stand-in accepts only the arguments and orders of calls that cuda.h documents, and runs kernels on the
/// virtual GPU. Name it in FUSESTEP_CUDA_DRIVER to take the GPU path on a machine without a GPU.
struct StandInDriver {
  int version = CUDA_VERSION;
  int device_count = 1;
  int capability = 90;
  int multiprocessors = 132;
  std::map<std::string, CUresult> failures;  ///< Each of these functions fails with its error.

  std::vector<std::string> calls;
  std::vector<std::string> misuses;  ///< Calls that break the driver's rules.
  int context_references = 0;
  int live_allocations = 0;
  int live_modules = 0;
  int live_events = 0;
};

/// The stand-in's events read a clock that only these calls move.
constexpr double kStandInLaunchMicroseconds = 10;
constexpr double kStandInCopyMicroseconds = 8;
constexpr double kStandInFillMicroseconds = 1000;

StandInDriver& stand_in_driver();

/// Back to a driver that has just been loaded.
void reset_stand_in_driver();

/// How many contexts the calling thread has pushed and not popped.
int stand_in_context_depth();
