find_package(nlohmann_json REQUIRED)

fusestep_library(pipeline
  SOURCES
    compile.cpp device_memory.cpp document.cpp execute.cpp executions.cpp finding_report.cpp index_inputs.cpp
    inputs.cpp judge.cpp kernel_cache.cpp ptx_cache.cpp run.cpp run_json.cpp run_room.cpp
    segment_export.cpp segment_json.cpp segment_list.cpp shape_runner.cpp size_limits.cpp tensor_values.cpp
    compile_kernels.cpp compile_segments.cpp traffic.cpp variants.cpp
    debug/breakpoints.cpp debug/debug_console.cpp debug/kernel_debugger.cpp debug/prepare_segment.cpp
    debug/replies.cpp debug/shared_types.cpp debug/state.cpp
    divergence/diagnose.cpp divergence/diagnosis_json.cpp divergence/diagnosis_text.cpp divergence/expect.cpp
    divergence/expect_report.cpp divergence/inside_kernel.cpp divergence/kernel_watch.cpp divergence/non_finite.cpp
    divergence/precision.cpp divergence/value_matching.cpp
    dump/import.cpp dump/import_graph.cpp dump/import_schedule.cpp dump/import_steps.cpp dump/inferred_entry.cpp
    dump/cut_comparison.cpp dump/error_subject.cpp dump/essence.cpp dump/matching.cpp dump/own_groups.cpp dump/pairing.cpp
    history/element_box.cpp history/element_history.cpp history/element_history_report.cpp
    history/element_owners.cpp history/intermediates.cpp history/needed_elements.cpp history/read_elements.cpp
    history/reference_checks.cpp history/stored_tensor.cpp
    launch/actual_argument.cpp launch/binding.cpp launch/bound_launch.cpp launch/host_headers.cpp
    launch/kernel_code.cpp launch/kernel_file.cpp launch/kernel_file_run.cpp launch/outline.cpp
    launch/script_binding.cpp launch/signature.cpp
    partial/block_numbers.cpp partial/buffer_source.cpp partial/partial_run.cpp partial/report.cpp
    partial/segment_buffers.cpp partial/spot_check.cpp partial/window_reference.cpp
    profile/collector.cpp profile/profile.cpp profile/profile_json.cpp profile/profile_text.cpp
    profile/profile_verdicts.cpp
    bench/bench.cpp bench/cached_launch.cpp bench/figures.cpp bench/figures_report.cpp bench/profile_run.cpp
    saved/files.cpp saved/includes.cpp saved/save.cpp saved/saved_run.cpp saved/staged_save.cpp
    shrink/index_origins.cpp shrink/kept_decisions.cpp shrink/shrink.cpp shrink/shrink_report.cpp
    shrink/shrink_sizes.cpp shrink/size_formulas.cpp shrink/size_model.cpp shrink/size_search.cpp
    shrink/size_system.cpp shrink/small_inputs.cpp
  USES fusestep_codegen fusestep_data fusestep_device fusestep_frontend fusestep_lower fusestep_nvrtc
       fusestep_passes fusestep_reference fusestep_schedule fusestep_segment fusestep_transform)
target_link_libraries(fusestep_pipeline PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(batch)
add_subdirectory(diff)
add_subdirectory(reduce)
