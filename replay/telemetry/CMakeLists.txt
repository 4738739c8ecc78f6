target_sources(qtrtrace PRIVATE
  $<TARGET_OBJECTS:qtrtrace_import>
  compilations.cc
  gc.cc
  gc_activity.cc
  import_command.cc
  jit.cc
  local_sites.cc
  missed_allocations.cc
  narrow_table.cc
  samples.cc
)
target_link_libraries(qtrtrace PRIVATE qtrtrace_import)
