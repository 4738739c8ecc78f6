find_package(EXPAT REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)

# Part of libqtrtrace, but not of the agent.
add_library(qtrtrace_import STATIC
  ../telemetry/telemetry_encoder.cc
  ../telemetry/telemetry_reader.cc
  import.cc
  recognize.cc
  common/input.cc
  common/log_builder.cc
  common/xml_scanner.cc
  elephant_tracks/catalog.cc
  elephant_tracks/dialect.cc
  elephant_tracks/name_files.cc
  elephant_tracks/text_trace.cc
  elephant_tracks/translator.cc
  jfr/collections.cc
  jfr/jfr.cc
  jfr/jfr_chunk.cc
  jfr/legacy_metadata.cc
  jfr/metadata.cc
  jfr/samples.cc
  log_compilation/attributes.cc
  log_compilation/inline_tree.cc
  log_compilation/log_compilation.cc
  log_compilation/symbols.cc
  log_compilation/task_reader.cc
  openj9/excessive_gc.cc
  openj9/openj9.cc
  openj9/verbose_gc.cc
)
target_compile_options(qtrtrace_import PRIVATE -fno-semantic-interposition)
target_include_directories(qtrtrace_import PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(qtrtrace_import
  PUBLIC qtrtrace_trace
  PRIVATE
    qtrtrace_schema
    absl::flat_hash_map
    absl::strings
    absl::time
    EXPAT::EXPAT
    LibArchive::LibArchive
    Threads::Threads
    ZLIB::ZLIB)
