# The page becomes a string literal.
file(READ status_page.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS status_page.html)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/observe/status_page.inc"
     CONTENT "R\"page(@page@)page\"\n" @ONLY)

cuzk_layer(observe SOURCES activity.cc daemon_state.cc event_log.cc line_queue.cc log.cc
           metrics.cc status_json.cc timing_lines.cc USES cuzk_engine)
target_include_directories(cuzk_observe SYSTEM PUBLIC "${PROJECT_BINARY_DIR}/generated")
# spdlog is header-only unless told otherwise, and this makes its fmt so too.
target_compile_definitions(cuzk_observe PRIVATE FMT_HEADER_ONLY)
# Optimising spdlog would double the time to compile it, and gain nothing.
set_source_files_properties(log.cc PROPERTIES COMPILE_OPTIONS -O0)
cuzk_test(observe SOURCES line_queue_test.cc status_json_test.cc timing_lines_test.cc
          USES cuzk_grpc)
