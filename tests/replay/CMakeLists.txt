add_executable(replay_test
  command_test.cc
  frames_test.cc
  lifetime_test.cc
  nonsense_test.cc
  property_test.cc
  random_program.cc
  table_test.cc
  verify_test.cc
)
target_include_directories(replay_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(replay_test PRIVATE qtrtrace GTest::gmock_main)
add_test(NAME replay_test COMMAND replay_test)
