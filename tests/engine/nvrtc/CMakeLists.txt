fusestep_test(nvrtc SOURCES nvrtc_test.cpp USES fusestep_nvrtc)
