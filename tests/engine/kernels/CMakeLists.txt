fusestep_test(kernels SOURCES kernels_test.cpp USES fusestep_pipeline)
