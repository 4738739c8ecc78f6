add_library(qtrtrace_platform STATIC
  child_process.cc
  file.cc
  library.cc
  memory.cc
  paths.cc
  process.cc
  socket/control_socket.cc
  thread.cc
)
target_include_directories(qtrtrace_platform PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(qtrtrace_platform
  PUBLIC absl::status absl::statusor
  PRIVATE absl::strings Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(qtrtrace_platform PROPERTIES CXX_VISIBILITY_PRESET hidden)
