fusestep_test(schedule SOURCES schedule_test.cpp USES fusestep_pipeline)
