# Programs that the pytest files of this folder run.
add_executable(class_round_trip class_round_trip.cc)
target_link_libraries(class_round_trip PRIVATE qtr_instrument)

add_executable(uses_after_death uses_after_death.cc)
target_link_libraries(uses_after_death PRIVATE qtrtrace absl::flat_hash_map)

add_executable(recorder_test class_rewriter_test.cc)
target_link_libraries(recorder_test PRIVATE qtr_instrument GTest::gmock_main)
target_compile_definitions(recorder_test PRIVATE
  PROBE_CLASS_FILE="${PROJECT_BINARY_DIR}/recorder/probes/java/lang/QtrProbe.class")
add_dependencies(recorder_test qtr_agent)
add_test(NAME recorder_test COMMAND recorder_test)
