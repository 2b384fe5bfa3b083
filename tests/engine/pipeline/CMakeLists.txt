fusestep_test(pipeline SOURCES inputs_test.cpp run_test.cpp USES fusestep_pipeline)
