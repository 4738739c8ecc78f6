find_package(benchmark REQUIRED)

add_executable(trace_benchmark trace_benchmark.cc)
target_link_libraries(trace_benchmark PRIVATE qtrtrace benchmark::benchmark)
