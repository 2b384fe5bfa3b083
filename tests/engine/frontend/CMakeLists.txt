fusestep_test(frontend SOURCES python_test.cpp script_test.cpp torch_test.cpp USES fusestep_frontend)
