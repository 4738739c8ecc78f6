find_package(nlohmann_json REQUIRED)

add_library(qtrtrace SHARED
  commands/command.cc
  commands/dump.cc
  commands/filter.cc
  commands/gaps.cc
  commands/locate.cc
  commands/names.cc
  commands/objects.cc
  commands/snapshot_check.cc
  commands/summary.cc
  commands/verify.cc
  engine/call_stacks.cc
  engine/foresight.cc
  engine/heap_capture.cc
  engine/mutator.cc
  engine/object_graph.cc
  engine/reaper.cc
  engine/replay.cc
  engine/wall_clock.cc
  table/format_cell.cc
  table/table.cc
  table/table_builder.cc
  table/table_writers.cc
)
add_library(qtrtrace::qtrtrace ALIAS qtrtrace)
set_target_properties(qtrtrace PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  VISIBILITY_INLINES_HIDDEN ON)
target_compile_features(qtrtrace PUBLIC cxx_std_20)
target_compile_options(qtrtrace PRIVATE -fno-semantic-interposition)
# The engine reads records just after writing them, which stalls if the reads are made wider.
set_source_files_properties(engine/mutator.cc engine/reaper.cc PROPERTIES
  COMPILE_OPTIONS -fno-tree-slp-vectorize SKIP_UNITY_BUILD_INCLUSION ON)
target_link_options(qtrtrace PRIVATE LINKER:-Bsymbolic-functions)
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)  # Whose runtime is linked into programs only.
  target_link_options(qtrtrace PRIVATE LINKER:--no-undefined)
endif()
target_include_directories(qtrtrace
  PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/libtrace/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_sources(qtrtrace PRIVATE $<TARGET_OBJECTS:qtrtrace_trace>)
target_link_libraries(qtrtrace
  PUBLIC absl::function_ref absl::status absl::statusor
  PRIVATE
    qtrtrace_platform
    qtrtrace_trace
    qtrtrace_schema
    absl::flat_hash_map
    absl::flat_hash_set
    absl::str_format
    absl::strings
    nlohmann_json::nlohmann_json)

add_subdirectory(analysis)
add_subdirectory(export)
add_subdirectory(report)
add_subdirectory(telemetry)
