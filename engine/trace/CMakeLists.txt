fusestep_library(trace SOURCES trace.cpp USES fusestep_ir)
