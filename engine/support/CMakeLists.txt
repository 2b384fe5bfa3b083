fusestep_library(support SOURCES error.cpp)
