fusestep_test(segment SOURCES alias_test.cpp rewrites_test.cpp segment_test.cpp what_if_test.cpp USES fusestep_pipeline)
