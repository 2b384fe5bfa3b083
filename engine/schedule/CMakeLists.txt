fusestep_library(schedule
  SOURCES frame.cpp inner_persistent.cpp manual.cpp pointwise.cpp reduction.cpp reference_schedule.cpp regions.cpp
          parameters.cpp scheduler.cpp target.cpp
          vectorization.cpp
  USES fusestep_transform)
