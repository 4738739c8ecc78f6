include(CMakePackageConfigHelpers)

# The installation can be moved: its parts find each other by relative paths.
set_property(TARGET qtr-record qtr-replay APPEND PROPERTY INSTALL_RPATH $ORIGIN/${libdir_from_bindir})

install(TARGETS qtr-record qtr-replay COMPONENT runtime)
install(TARGETS qtr_agent qtr_preload DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/qtrtrace.jar DESTINATION ${CMAKE_INSTALL_LIBDIR}
  COMPONENT runtime)
install(TARGETS qtrtrace EXPORT qtrtrace
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

install(DIRECTORY libtrace/include/ replay/include/ TYPE INCLUDE COMPONENT development)
install(DIRECTORY schema/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/qtrtrace/schema
  COMPONENT development FILES_MATCHING PATTERN *.capnp)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/qtrtrace)
install(EXPORT qtrtrace NAMESPACE qtrtrace:: FILE qtrtrace-targets.cmake
  DESTINATION ${package_dir} COMPONENT development)
write_basic_package_version_file(qtrtrace-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/qtrtrace-config.cmake ${PROJECT_BINARY_DIR}/qtrtrace-config-version.cmake
  DESTINATION ${package_dir} COMPONENT development)

file(RELATIVE_PATH includedir_from_libdir
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/qtrtrace.pc.in qtrtrace.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/qtrtrace.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
