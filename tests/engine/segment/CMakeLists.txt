fusestep_test(segment SOURCES segment_test.cpp USES fusestep_pipeline)
