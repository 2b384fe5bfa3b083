# The CMake package of Dear ImGui asks for the headers of Vulkan, whose backend is not used.
find_library(IMGUI_LIBRARY imgui REQUIRED)
find_package(glfw3 REQUIRED)
find_package(OpenGL REQUIRED)

fusestep_library(window
  SOURCES display.cpp input_editor.cpp listing.cpp panes.cpp runner.cpp schedule_editor.cpp session.cpp shell.cpp
          step_tree.cpp theme.cpp toolbar.cpp window.cpp workspace.cpp
          panels/cuda.cpp panels/dataflow.cpp panels/domains.cpp panels/elements.cpp panels/inputs.cpp
          panels/layout.cpp panels/loops.cpp panels/reason.cpp panels/rewrites.cpp panels/schedule.cpp
          panels/script.cpp panels/segments.cpp panels/steps.cpp panels/tensors.cpp panels/what_if.cpp
          panels/why.cpp panels/why_segment.cpp
          widgets/canvas.cpp widgets/code_view.cpp widgets/controls.cpp widgets/file_picker.cpp
          widgets/loop_picker.cpp widgets/painter.cpp widgets/script_export.cpp widgets/value_grid.cpp
          widgets/verdict_list.cpp
  USES fusestep_viz ${IMGUI_LIBRARY} glfw OpenGL::GL)
fusestep_embed(fusestep_window window_sample.h ${PROJECT_SOURCE_DIR}/samples/bias_gelu.py)
