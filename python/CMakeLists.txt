find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
# The system's pybind11 may be too old for NumPy 2, so the interpreter's own comes first.
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 2.12 CONFIG REQUIRED HINTS ${pybind11_hint})

set(package ${CMAKE_CURRENT_BINARY_DIR}/qtrtrace)

pybind11_add_module(qtrtrace_native NO_EXTRAS
  native/bind_commands.cc
  native/bind_events.cc
  native/bind_heap.cc
  native/bind_reader.cc
  native/bind_recording.cc
  native/bind_tables.cc
  native/bind_writer.cc
  native/job.cc
  native/module.cc
)
target_compile_definitions(qtrtrace_native PRIVATE QTRTRACE_VERSION="${PROJECT_VERSION}")
target_include_directories(qtrtrace_native PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(qtrtrace_native PRIVATE
  qtrtrace qtr_recording absl::flat_hash_map Threads::Threads)
set_target_properties(qtrtrace_native PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $ORIGIN/lib
  # Most of the time goes to pybind11's headers.
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0)

# Links make the build folder's package look like an installed one.
file(GLOB sources CONFIGURE_DEPENDS qtrtrace/*.py qtrtrace/*.pyi qtrtrace/py.typed)
file(MAKE_DIRECTORY ${package})
set(support ${CMAKE_CURRENT_SOURCE_DIR}/qtrtrace/_support)
foreach(source ${sources} ${support} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

add_custom_command(OUTPUT ${package}/_commands.py
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_commands.py ${package}
  DEPENDS generate_commands.py qtrtrace_native qtrtrace
  VERBATIM)
add_custom_target(qtrtrace_python ALL DEPENDS ${package}/_commands.py)

if(SKBUILD)
  install(TARGETS qtrtrace_native DESTINATION qtrtrace COMPONENT python)
  install(FILES ${sources} ${package}/_commands.py DESTINATION qtrtrace COMPONENT python)
  install(DIRECTORY ${support} DESTINATION qtrtrace COMPONENT python FILES_MATCHING PATTERN *.py
    PATTERN __pycache__ EXCLUDE)
  install(FILES qtrtrace_programs.py DESTINATION . COMPONENT python)
  # A wheel cannot hold the links that go with a versioned library.
  set_property(TARGET qtrtrace PROPERTY VERSION)
  set_property(TARGET qtrtrace PROPERTY SOVERSION)
endif()
