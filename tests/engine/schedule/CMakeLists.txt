fusestep_test(schedule SOURCES manual_test.cpp schedule_test.cpp USES fusestep_pipeline)
