add_executable(windows_test late_start_test.cc window_test.cc)
target_include_directories(windows_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(windows_test PRIVATE qtrtrace::qtrtrace GTest::gmock_main)
add_test(NAME windows_test COMMAND windows_test)
