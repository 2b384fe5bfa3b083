fusestep_test(lower SOURCES lower_test.cpp USES fusestep_pipeline)
