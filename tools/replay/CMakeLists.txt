find_package(CLI11 REQUIRED)

add_executable(qtr-replay main.cc)
target_compile_definitions(qtr-replay PRIVATE QTRTRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(qtr-replay PRIVATE qtrtrace qtrtrace_platform CLI11::CLI11)
