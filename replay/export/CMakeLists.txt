find_package(ZLIB REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

target_include_directories(qtrtrace_replay SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(qtrtrace_replay PRIVATE ZLIB::ZLIB)
target_sources(qtrtrace_replay PRIVATE
  collapsed.cc
  collapsed_samples.cc
  export.cc
  hprof.cc
  hprof_classes.cc
  hprof_stacks.cc
  perfetto.cc
  pprof.cc
  tracers/elephant_tracks.cc
  tracers/elephant_tracks_names.cc
  tracers/qtr_tool.cc
  tracers/text_records.cc
)
