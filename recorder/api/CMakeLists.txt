# qtrtrace.jar. The stand-ins declare what it uses of JUnit and DaCapo, and stay out of the jar.
set(sources
  Qtr.java
  QtrCallback.java
  QtrExtension.java
  stand_ins/AfterEachCallback.java
  stand_ins/BeforeEachCallback.java
  stand_ins/Callback.java
  stand_ins/CommandLineArgs.java
  stand_ins/Extension.java
  stand_ins/ExtensionContext.java)
set(services META-INF/services/org.junit.jupiter.api.extension.Extension)
set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
set(jar ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/qtrtrace.jar)

add_custom_command(
  OUTPUT ${jar}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
  COMMAND ${Java_JAVAC_EXECUTABLE} -source 8 -target 8 -Xlint:-options -d ${classes} ${sources}
  COMMAND ${Java_JAR_EXECUTABLE} cfm ${jar} manifest.txt
          -C ${classes} qtrtrace -C resources ${services}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${sources} manifest.txt resources/${services}
  VERBATIM)
add_custom_target(qtrtrace_jar ALL DEPENDS ${jar})
