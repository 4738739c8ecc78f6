find_package(CapnProto REQUIRED)

# Generated code, which compilers and linters treat as a system library's.
add_library(qtrtrace_schema STATIC)
target_include_directories(qtrtrace_schema SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(qtrtrace_schema PUBLIC CapnProto::capnp)
target_compile_options(qtrtrace_schema PUBLIC
  $<$<CXX_COMPILER_ID:Clang>:-include${PROJECT_SOURCE_DIR}/cmake/capnp_prelude.h>)
set_target_properties(qtrtrace_schema PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

# Compiles NAME.capnp, to be included as "schema/NAME.capnp.h".
function(qtr_add_schema name)
  set(CAPNPC_OUTPUT_DIR ${PROJECT_BINARY_DIR}/generated/schema)
  file(MAKE_DIRECTORY ${CAPNPC_OUTPUT_DIR})
  capnp_generate_cpp(sources headers ${name}.capnp)
  target_sources(qtrtrace_schema PRIVATE ${sources} ${headers})
endfunction()

qtr_add_schema(trace)
qtr_add_schema(telemetry)
