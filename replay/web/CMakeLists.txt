find_file(CHART_JS_FILE chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3 or later, as the package libjs-chart.js has it")

file(READ ${CHART_JS_FILE} CHART_JS)
file(READ page.css PAGE_CSS)
file(READ page.js PAGE_JS)
file(READ page.html PAGE_HTML)
string(CONFIGURE "${PAGE_HTML}" PAGE_HTML @ONLY)
configure_file(page.cc.in page.cc @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css page.html page.js)

target_sources(qtrtrace_replay PRIVATE flame_graph.cc report.cc ${CMAKE_CURRENT_BINARY_DIR}/page.cc)
