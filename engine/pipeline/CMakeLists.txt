find_package(nlohmann_json REQUIRED)

fusestep_library(pipeline
  SOURCES bench.cpp compile.cpp device_memory.cpp document.cpp execute.cpp executions.cpp index_inputs.cpp inputs.cpp judge.cpp
          kernel_cache.cpp ptx_cache.cpp run.cpp run_json.cpp saved_run.cpp segment_list.cpp shape_runner.cpp
          segment_export.cpp segment_json.cpp size_limits.cpp tensor_values.cpp traffic.cpp variants.cpp
  USES fusestep_codegen fusestep_data fusestep_device fusestep_frontend fusestep_lower fusestep_nvrtc
       fusestep_passes fusestep_reference fusestep_schedule fusestep_segment fusestep_transform)
target_link_libraries(fusestep_pipeline PRIVATE nlohmann_json::nlohmann_json)
