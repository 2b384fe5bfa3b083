fusestep_library(passes
  SOURCES check_inputs.cpp concretize.cpp dynamic_to_static.cpp rebuild.cpp simplify.cpp spell_out.cpp
  USES fusestep_trace)
