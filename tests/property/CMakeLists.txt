fusestep_test(property
  SOURCES draft.cpp fusions.cpp kernel_test.cpp model_test.cpp models.cpp replay_test.cpp schedules.cpp simulator.cpp
  USES fusestep_pipeline)
