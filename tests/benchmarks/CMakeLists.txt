find_package(benchmark REQUIRED)

add_executable(trace_benchmark trace_benchmark.cc)
target_link_libraries(trace_benchmark PRIVATE qtrtrace benchmark::benchmark)

add_executable(recorder_benchmark recorder_benchmark.cc)
target_link_libraries(recorder_benchmark PRIVATE qtr_instrument qtr_log benchmark::benchmark)
