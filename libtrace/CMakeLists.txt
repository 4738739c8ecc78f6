find_package(PkgConfig REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# The writer and the reader alone, for the agent. libqtrtrace holds the same objects.
add_library(qtrtrace_trace STATIC
  definitions_codec.cc
  event_batch.cc
  event_decoder.cc
  event_encoder.cc
  frame.cc
  java_names.cc
  read_ahead.cc
  staged_file.cc
  trace_builder.cc
  trace_reader.cc
  trace_writer.cc
)
target_include_directories(qtrtrace_trace
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(qtrtrace_trace
  PUBLIC absl::function_ref absl::status absl::statusor
  PRIVATE qtrtrace_platform qtrtrace_schema absl::strings PkgConfig::zstd Threads::Threads)

add_subdirectory(import)
add_subdirectory(platform)
