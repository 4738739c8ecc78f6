set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_package(nlohmann_json REQUIRED)

# Tests of what libqtrtrace hides link these objects instead.
add_library(qtrtrace_replay OBJECT
  engine/allocation_index.cc
  engine/call_stacks.cc
  engine/foresight/foresight.cc
  engine/foresight/wall_clock.cc
  engine/graph/object_graph.cc
  engine/heap_capture.cc
  engine/mutator.cc
  engine/reaper.cc
  engine/replay.cc
  query/clock.cc
  query/command.cc
  query/filter.cc
  query/lines.cc
  query/locate.cc
  query/names.cc
  query/object_ids.cc
  query/options.cc
  query/output_file.cc
  query/own_code/own_code.cc
  query/spans/choose.cc
  query/spans/span_list.cc
  query/window.cc
  table/format_cell.cc
  table/table.cc
  table/table_builder.cc
  table/table_writers.cc
  table/text_layout.cc
)
target_compile_options(qtrtrace_replay PRIVATE -fno-semantic-interposition)
# The engine reads records just after writing them, which stalls if the reads are made wider.
set_source_files_properties(engine/mutator.cc engine/reaper.cc PROPERTIES
  COMPILE_OPTIONS -fno-tree-slp-vectorize SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(qtrtrace_replay
  PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_link_libraries(qtrtrace_replay
  PUBLIC qtrtrace_trace absl::flat_hash_map absl::flat_hash_set
  PRIVATE
    qtrtrace_import
    qtrtrace_platform
    absl::str_format
    absl::strings
    nlohmann_json::nlohmann_json)

add_subdirectory(analysis)
add_subdirectory(export)
add_subdirectory(web)

add_library(qtrtrace SHARED $<TARGET_OBJECTS:qtrtrace_trace> $<TARGET_OBJECTS:qtrtrace_import>)
add_library(qtrtrace::qtrtrace ALIAS qtrtrace)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(qtrtrace PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${exports})
target_compile_features(qtrtrace PUBLIC cxx_std_20)
target_link_options(qtrtrace PRIVATE LINKER:-Bsymbolic-functions LINKER:--version-script=${exports})
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)  # Whose runtime is linked into programs only.
  target_link_options(qtrtrace PRIVATE LINKER:--no-undefined)
endif()
target_include_directories(qtrtrace PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/libtrace/include>)
target_link_libraries(qtrtrace
  PUBLIC absl::function_ref absl::status absl::statusor
  PRIVATE qtrtrace_replay)
