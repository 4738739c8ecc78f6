find_package(ZLIB REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

target_include_directories(qtrtrace SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(qtrtrace PRIVATE ZLIB::ZLIB)
target_sources(qtrtrace PRIVATE
  collapsed.cc
  elephant_tracks.cc
  elephant_tracks_names.cc
  export.cc
  hprof.cc
  hprof_classes.cc
  output_file.cc
  perfetto.cc
  pprof.cc
  qtr_tool.cc
  text_records.cc
)
