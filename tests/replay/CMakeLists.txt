add_executable(replay_test
  property_test.cc
  random_program.cc
)
target_include_directories(replay_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(replay_test PRIVATE qtrtrace GTest::gmock_main)
add_test(NAME replay_test COMMAND replay_test)
