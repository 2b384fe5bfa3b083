fusestep_library(ir SOURCES data_type.cpp USES fusestep_support)
