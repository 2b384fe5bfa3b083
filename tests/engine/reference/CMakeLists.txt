fusestep_test(reference SOURCES bounds_test.cpp model_ops_test.cpp ops_test.cpp USES fusestep_reference)
