find_package(nlohmann_json REQUIRED)

fusestep_library(pipeline
  SOURCES device_memory.cpp document.cpp execute.cpp inputs.cpp judge.cpp run.cpp run_json.cpp saved_run.cpp
  USES fusestep_data fusestep_reference fusestep_trace)
target_link_libraries(fusestep_pipeline PRIVATE nlohmann_json::nlohmann_json)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/compile.cpp)
  target_sources(fusestep_pipeline PRIVATE compile.cpp)
endif()
foreach(stage frontend passes transform schedule segment lower codegen nvrtc device)
  if(TARGET fusestep_${stage})
    target_link_libraries(fusestep_pipeline PUBLIC fusestep_${stage})
  endif()
endforeach()
