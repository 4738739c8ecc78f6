add_executable(libtrace_test
  fault_test.cc
  round_trip_test.cc
)
target_include_directories(libtrace_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(libtrace_test PRIVATE qtrtrace_trace qtrtrace_schema absl::cleanup GTest::gmock_main)
add_test(NAME libtrace_test COMMAND libtrace_test)
