add_executable(concurrency_test concurrency_test.cc)
target_link_libraries(concurrency_test PRIVATE qtr_log qtrtrace_import GTest::gmock_main)

add_executable(write_seed_traces write_seed_traces.cc ../replay/random_program.cc)
target_include_directories(write_seed_traces PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(write_seed_traces PRIVATE qtrtrace GTest::gtest)

# Without libFuzzer they are still compiled, for the linters.
add_custom_target(fuzzers)
function(qtr_add_fuzzer name source)
  if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

qtr_add_fuzzer(class_file_fuzzer class_file_fuzzer.cc qtr_instrument)
qtr_add_fuzzer(import_fuzzer import_fuzzer.cc qtrtrace)
qtr_add_fuzzer(trace_fuzzer trace_fuzzer.cc qtrtrace qtrtrace_trace)
