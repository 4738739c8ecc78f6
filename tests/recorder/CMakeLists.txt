# Programs that the pytest files of this folder run.
add_executable(class_round_trip class_round_trip.cc)
target_link_libraries(class_round_trip PRIVATE qtr_instrument)

add_executable(uses_after_death uses_after_death.cc)
target_link_libraries(uses_after_death PRIVATE qtrtrace absl::flat_hash_map)
