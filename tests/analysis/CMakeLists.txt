add_executable(analysis_test
  collectors_test.cc
  cut_trace_test.cc
  growth_test.cc
  heap_graph_test.cc
  histogram_test.cc
  odd_traces_test.cc
  roots_test.cc
)
target_include_directories(analysis_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(analysis_test PRIVATE qtrtrace_replay GTest::gmock_main)
add_test(NAME analysis_test COMMAND analysis_test)

add_executable(pretenuring ${PROJECT_SOURCE_DIR}/examples/collector/pretenuring.cc)
target_link_libraries(pretenuring PRIVATE qtrtrace::qtrtrace)
set_target_properties(pretenuring PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
