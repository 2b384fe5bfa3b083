fusestep_library(passes SOURCES check_inputs.cpp concretize.cpp rebuild.cpp simplify.cpp USES fusestep_trace)
