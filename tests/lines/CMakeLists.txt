add_executable(lines_test
  many_paths_test.cc
  own_code_test.cc
  stacks_test.cc
)
target_include_directories(lines_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(lines_test PRIVATE qtrtrace GTest::gmock_main)
add_test(NAME lines_test COMMAND lines_test)
