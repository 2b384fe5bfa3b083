fusestep_test(data SOURCES data_test.cpp USES fusestep_data)
