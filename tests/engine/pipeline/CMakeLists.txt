fusestep_test(pipeline SOURCES cache_test.cpp cores_test.cpp faults_test.cpp guards_test.cpp inputs_test.cpp ops_test.cpp run_test.cpp USES fusestep_pipeline)
