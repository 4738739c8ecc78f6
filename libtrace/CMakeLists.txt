set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_package(PkgConfig REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# The writer and the reader alone, for the agent. libqtrtrace holds the same objects.
add_library(qtrtrace_trace STATIC
  format/chunk.cc
  format/definitions_codec.cc
  format/event_batch.cc
  format/event_decoder.cc
  format/event_encoder.cc
  format/frame.cc
  format/trace_builder.cc
  format/trace_reader.cc
  format/trace_writer.cc
  support/java_names.cc
  support/read_ahead.cc
  support/staged_file.cc
)
target_include_directories(qtrtrace_trace
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(qtrtrace_trace
  PUBLIC absl::function_ref absl::status absl::statusor
  PRIVATE qtrtrace_platform qtrtrace_schema absl::strings PkgConfig::zstd Threads::Threads)

add_subdirectory(import)
add_subdirectory(platform)
