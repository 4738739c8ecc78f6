find_package(Java 11 REQUIRED COMPONENTS Development)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ffi REQUIRED IMPORTED_TARGET libffi)

# FindJNI would also insist on AWT and libjvm, and the agent links neither.
file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
cmake_path(GET javac PARENT_PATH jdk_bin)
find_path(QTRTRACE_JDK_INCLUDE_DIR jvmti.h HINTS ${jdk_bin}/../include REQUIRED)

add_subdirectory(api)

add_library(qtr_instrument STATIC
  classfile/class_file.cc
  classfile/code_decoder.cc
  classfile/code_encoder.cc
  classfile/constant_pool.cc
  classfile/descriptor.cc
  classfile/flow/liveness.cc
  classfile/flow/subroutines.cc
  classfile/stack_map.cc
  instrument/assembler.cc
  instrument/catalog.cc
  instrument/class_rewriter.cc
  instrument/effects/class_index.cc
  instrument/effects/effects.cc
  instrument/effects/jdk_methods.cc
  instrument/method_rewriter.cc
  instrument/plan/frame_plan.cc
  instrument/plan/method_body.cc
  instrument/plan/operand_stack.cc
  instrument/plan/release_plan.cc
  instrument/plan/tables.cc
  instrument/probe_emitter.cc
  instrument/stack_shadows.cc
  instrument/stretches.cc)
target_include_directories(qtr_instrument PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(qtr_instrument PUBLIC qtrtrace_trace absl::flat_hash_map absl::inlined_vector)

set(probe_sources probes/QtrProbe.java probes/StandIns.java)
set(probe_bytes ${CMAKE_CURRENT_BINARY_DIR}/probe_class_bytes.inc)
add_custom_command(
  OUTPUT ${probe_bytes}
  COMMAND ${Java_JAVAC_EXECUTABLE} -source 8 -target 8 -Xlint:-options -g:none
          -d ${CMAKE_CURRENT_BINARY_DIR}/probes ${probe_sources}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_BINARY_DIR}/probes/java/lang/QtrProbe.class
          -DOUTPUT=${probe_bytes} -P ${PROJECT_SOURCE_DIR}/cmake/embed_bytes.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${probe_sources}
  VERBATIM)

# From the threads' buffers to the file. It needs no JVM, so sanitizers can run it.
add_library(qtr_log STATIC
  log/block_pool.cc
  log/column_builder.cc
  log/output.cc
  log/sequencer.cc
  log/thread_log.cc)
target_include_directories(qtr_log PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(qtr_log PUBLIC qtrtrace_platform qtrtrace_trace Threads::Threads)

add_library(qtr_agent MODULE
  agent/agent.cc
  agent/api.cc
  agent/options.cc
  agent/recorder.cc
  agent/reports.cc
  agent/startup.cc
  agent/trace_file.cc
  control/marks.cc
  control/probe_switch.cc
  control/recordings.cc
  control/service_thread.cc
  heap/class_table.cc
  heap/code_store.cc
  heap/frames.cc
  heap/handle_space.cc
  heap/heap.cc
  heap/shadow_stack.cc
  heap/sites.cc
  heap/vm_references.cc
  hooks/class_events.cc
  hooks/class_hook.cc
  hooks/jni_hooks.cc
  hooks/jvmti_hooks.cc
  hooks/natives/class_natives.cc
  hooks/natives/identity_hashes.cc
  hooks/natives/jdk_natives.cc
  hooks/natives/native_wrappers.cc
  hooks/natives/stack_traces.cc
  hooks/natives/thread_natives.cc
  hooks/out_of_memory.cc
  hooks/probe_natives.cc
  hotspot/headers.cc
  hotspot/heap_gauge.cc
  hotspot/names.cc
  hotspot/object_layout.cc
  hotspot/probe_class.cc
  hotspot/vm_settings.cc
  hotspot/vm_structs.cc
  jvm/jvm.cc
  jvm/suspension_gate.cc
  probes/constants.cc
  probes/shared_memory.cc
  snapshot/frame_liveness.cc
  snapshot/heap_walk.cc
  snapshot/recycling.cc
  snapshot/roots.cc
  snapshot/snapshots.cc
  threads/interruptions.cc
  threads/native_frames.cc
  threads/store_order.cc
  threads/threads.cc
  ${probe_bytes})
target_include_directories(qtr_agent PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(qtr_agent SYSTEM PRIVATE ${QTRTRACE_JDK_INCLUDE_DIR} ${QTRTRACE_JDK_INCLUDE_DIR}/linux)
target_compile_definitions(qtr_agent PRIVATE QTRTRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(qtr_agent PRIVATE
  qtr_instrument qtr_log absl::cleanup absl::flat_hash_set absl::strings PkgConfig::ffi Threads::Threads)
target_link_options(qtr_agent PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/agent/exports.map LINKER:--no-undefined)
set_target_properties(qtr_instrument qtr_log qtr_agent PROPERTIES CXX_VISIBILITY_PRESET hidden)
