cmake_minimum_required(VERSION 3.22)
project(qtrtrace VERSION 0.1.0 LANGUAGES C CXX)

option(QTRTRACE_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(QTRTRACE_BUILD_PYTHON "Build the Python package, into python/ of the build folder" OFF)
option(QTRTRACE_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

include(GNUInstallDirs)
file(RELATIVE_PATH libdir_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

find_package(absl REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(schema)
add_subdirectory(libtrace)
add_subdirectory(replay)
add_subdirectory(recorder)
add_subdirectory(tools/record)
add_subdirectory(tools/replay)

if(QTRTRACE_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(QTRTRACE_INSTALL)
  include(cmake/install.cmake)
endif()

if(QTRTRACE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
