fusestep_test(passes SOURCES passes_test.cpp shapes_test.cpp USES fusestep_pipeline)
