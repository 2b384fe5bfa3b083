fusestep_library(reference HOT
  SOURCES array.cpp bounded_call.cpp matmul.cpp movement.cpp pointwise.cpp reference.cpp rounding_error.cpp rows.cpp
  USES fusestep_data)
