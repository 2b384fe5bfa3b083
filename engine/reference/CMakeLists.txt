fusestep_library(reference
  SOURCES array.cpp bounded_call.cpp movement.cpp pointwise.cpp reference.cpp rounding_error.cpp rows.cpp
  USES fusestep_data)
