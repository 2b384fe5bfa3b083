fusestep_library(lower HOT
  SOURCES allocation.cpp index.cpp indexing.cpp launch_shape.cpp loop_model.cpp loop_nest.cpp lower.cpp outline.cpp
          padding.cpp predicates.cpp rows.cpp statements.cpp teamwork.cpp validate.cpp
  USES fusestep_transform)
