find_package(benchmark REQUIRED)

add_executable(fusestep_benchmarks pipeline_benchmark.cpp scaling_benchmark.cpp)
target_link_libraries(fusestep_benchmarks PRIVATE fusestep_pipeline benchmark::benchmark)
target_compile_definitions(fusestep_benchmarks PRIVATE FUSESTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
