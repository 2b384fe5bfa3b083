fusestep_library(passes
  SOURCES axis_factors.cpp check_inputs.cpp concretize.cpp dynamic_to_static.cpp rebuild.cpp recompute.cpp
          simplify.cpp spell_out.cpp split_axes.cpp
  USES fusestep_trace)
