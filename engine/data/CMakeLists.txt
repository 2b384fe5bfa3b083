fusestep_library(data
  SOURCES comparison.cpp files.cpp generate.cpp host_tensor.cpp json_text.cpp memory.cpp npy.cpp
  USES fusestep_ir)
