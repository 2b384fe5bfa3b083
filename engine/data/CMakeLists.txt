fusestep_library(data HOT
  SOURCES comparison.cpp element_type.cpp files.cpp generate.cpp host_tensor.cpp json_text.cpp memory.cpp npy.cpp
  USES fusestep_ir)
