find_package(GTest REQUIRED)
add_subdirectory(analysis)
add_subdirectory(replay)
