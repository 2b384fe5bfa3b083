fusestep_test(schedule SOURCES heuristics_test.cpp manual_test.cpp schedule_test.cpp USES fusestep_pipeline)
