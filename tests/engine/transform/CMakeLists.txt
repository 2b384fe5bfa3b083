fusestep_test(transform SOURCES transform_test.cpp USES fusestep_transform)
