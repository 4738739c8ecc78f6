find_package(CLI11 REQUIRED)

add_library(qtr_recording STATIC jvm_logs.cc recording.cc)
target_include_directories(qtr_recording PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(qtr_recording PUBLIC qtrtrace_platform absl::strings PRIVATE qtrtrace absl::time)

# Every process of a recorded command loads this, so it must not bring the C++ runtime with it.
add_library(qtr_preload MODULE preload.cc)
target_include_directories(qtr_preload PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(qtr_preload PRIVATE -fno-exceptions -fno-sanitize=all -U_GLIBCXX_ASSERTIONS -O2)
target_link_options(qtr_preload PRIVATE -fno-sanitize=all LINKER:--as-needed)
target_link_libraries(qtr_preload PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(qtr_preload PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_executable(qtr-record main.cc)
target_compile_definitions(qtr-record PRIVATE
  QTRTRACE_VERSION="${PROJECT_VERSION}"
  QTRTRACE_LIBDIR_FROM_BINDIR="${libdir_from_bindir}")
target_link_libraries(qtr-record PRIVATE qtr_recording CLI11::CLI11)
add_dependencies(qtr-record qtr_preload)
