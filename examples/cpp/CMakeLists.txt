cmake_minimum_required(VERSION 3.22)
project(qtrtrace_examples LANGUAGES CXX)

if(NOT TARGET qtrtrace::qtrtrace)
  find_package(qtrtrace REQUIRED)
endif()

foreach(example count_events write_trace young_deaths)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE qtrtrace::qtrtrace)
endforeach()
