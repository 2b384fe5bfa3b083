fusestep_test(schedule SOURCES example_test.cpp heuristics_test.cpp manual_test.cpp schedule_test.cpp USES fusestep_pipeline)

# The scheduler that the manual shows is compiled as it stands there.
set(page ${PROJECT_SOURCE_DIR}/docs/extending.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "void schedule\\(Scheduling[^`]*" example "${text}")
file(CONFIGURE OUTPUT generated/example_scheduler.inc @ONLY CONTENT "@example@")
target_include_directories(test_schedule SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
