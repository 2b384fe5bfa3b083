fusestep_library(reference NO_PCH
  SOURCES array.cpp bounded_call.cpp matmul.cpp movement.cpp pointwise.cpp reference.cpp rounding_error.cpp rows.cpp
  USES fusestep_data)

# It loops over every element, so it is worth more optimisation than the rest.
target_compile_options(fusestep_reference PRIVATE -O2)
