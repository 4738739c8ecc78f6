add_executable(spans_test
  check_test.cc
  spans_test.cc
)
target_include_directories(spans_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(spans_test PRIVATE qtrtrace GTest::gmock_main)
add_test(NAME spans_test COMMAND spans_test)
