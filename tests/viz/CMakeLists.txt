if(TARGET fusestep_viz)
  fusestep_test(viz SOURCES drawing_test.cpp segments_test.cpp shapes_test.cpp views_test.cpp USES fusestep_viz)
endif()
