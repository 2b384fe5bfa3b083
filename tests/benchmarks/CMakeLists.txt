find_package(benchmark REQUIRED)

add_executable(fusestep_benchmarks cache_benchmark.cpp debugger_benchmark.cpp pipeline_benchmark.cpp
                                   refusal_benchmark.cpp scaling_benchmark.cpp)
target_link_libraries(fusestep_benchmarks PRIVATE fusestep_pipeline benchmark::benchmark)
target_compile_definitions(fusestep_benchmarks PRIVATE FUSESTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(fusestep_virtual_gpu_benchmark native_kernels.cpp virtual_gpu_benchmark.cpp)
target_link_libraries(fusestep_virtual_gpu_benchmark PRIVATE fusestep_device fusestep_nvrtc benchmark::benchmark_main)
# The native side gets the vector instructions that the interpreter uses, and may reorder its sums.
set(native_options -O3 -ffast-math -ffp-contract=fast)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND native_options -march=x86-64-v3)
endif()
set_source_files_properties(native_kernels.cpp PROPERTIES COMPILE_OPTIONS "${native_options}"
                                                          SKIP_UNITY_BUILD_INCLUSION ON)

add_library(fusestep_idle_driver MODULE idle_driver.cpp)
target_include_directories(fusestep_idle_driver SYSTEM PRIVATE ${FUSESTEP_CUDA_INCLUDE_DIR})
set_target_properties(fusestep_idle_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_executable(fusestep_kernel_benchmark kernel_benchmark.cpp)
target_link_libraries(fusestep_kernel_benchmark PRIVATE fusestep_pipeline benchmark::benchmark)
target_compile_definitions(fusestep_kernel_benchmark PRIVATE FUSESTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           FUSESTEP_IDLE_DRIVER="$<TARGET_FILE:fusestep_idle_driver>")
add_dependencies(fusestep_kernel_benchmark fusestep_idle_driver)
add_test(NAME Benchmarks.TheIdleDriverHasWhatALaunchNeeds
         COMMAND fusestep_kernel_benchmark --benchmark_filter=cached_launch/swiglu/static)
set_tests_properties(Benchmarks.TheIdleDriverHasWhatALaunchNeeds PROPERTIES ENVIRONMENT FUSESTEP_NO_CACHE=1)
