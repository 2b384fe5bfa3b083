# Compiler settings and the functions that declare one target per folder.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Sources are compiled several at a time, so that the templates they share are instantiated once. Names private to a
# file must therefore be unique within its library.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile sources in batches")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# Contraction is off because the reference and the virtual GPU must round exactly where they say.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
# GCC takes the inactive alternative of a std::variant for a value that may be used uninitialised.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
# In a batch, it also takes a source file for a header that exposes private types.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(FUSESTEP_WERROR)
  add_compile_options(-Werror)
endif()
if(FUSESTEP_SANITIZE)
  add_compile_options(-fsanitize=${FUSESTEP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FUSESTEP_SANITIZE})
  add_compile_options(-fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/unguided.txt)
endif()
include_directories(${PROJECT_SOURCE_DIR})
if(FUSESTEP_HEADLESS)
  link_libraries(fmt::fmt-header-only Threads::Threads)
else()
  link_libraries(fmt::fmt Threads::Threads)
endif()

set(FUSESTEP_COMMON_HEADERS
    <algorithm> <array> <cmath> <cstdint> <filesystem> <functional> <map> <memory> <numeric> <optional> <ranges>
    <set> <span> <string> <string_view> <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)

# fusestep_library(NAME SOURCES file... [USES target...] [NO_PCH] [HOT]) declares the target fusestep_NAME.
# NO_PCH is for a library with compiler flags of its own. HOT is for one where users wait: it gets -O2, while the
# presets' -O1 keeps the build of all others short.
function(fusestep_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_PCH;HOT" "" "SOURCES;USES")
  add_library(fusestep_${name} STATIC ${arg_SOURCES})
  target_link_libraries(fusestep_${name} PUBLIC ${arg_USES})
  if(name STREQUAL "support")
    target_precompile_headers(fusestep_support PRIVATE ${FUSESTEP_COMMON_HEADERS})
  elseif(FUSESTEP_SANITIZE AND NOT CMAKE_CURRENT_SOURCE_DIR MATCHES "/engine/")
    # Optimising instrumented code takes minutes, and the time is spent in the engine.
    target_compile_options(fusestep_${name} PRIVATE -O0)
  elseif(arg_HOT)
    target_compile_options(fusestep_${name} PRIVATE -O2)
  elseif(NOT arg_NO_PCH)
    target_precompile_headers(fusestep_${name} REUSE_FROM fusestep_support)
  endif()
endfunction()

# fusestep_embed(TARGET HEADER file...) generates HEADER, which defines `kEmbeddedFiles`: the name and text
# of each file. The binary then needs none of them beside it.
function(fusestep_embed target header)
  set(rows "")
  foreach(path ${ARGN})
    cmake_path(ABSOLUTE_PATH path)
    cmake_path(GET path FILENAME name)
    file(READ ${path} text)
    string(APPEND rows "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/${header} @ONLY CONTENT [[
#pragma once
#include <string_view>
#include <utility>
constexpr std::pair<std::string_view, std::string_view> kEmbeddedFiles[] = {
@rows@};
]])
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
