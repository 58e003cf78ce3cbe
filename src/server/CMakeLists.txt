# The page becomes a string literal.
file(READ status_page.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS status_page.html)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/server/status_page.inc"
     CONTENT "R\"page(@page@)page\"\n" @ONLY)

cuzk_layer(server SOURCES activity.cc address_range.cc config.cc connections.cc daemon_state.cc
           event_log.cc http_server.cc listener.cc log.cc methods.cc metrics.cc quantity.cc
           server.cc status_json.cc status_port.cc timing_lines.cc USES cuzk_api cuzk_engine)
# spdlog and toml++ are header-only unless told otherwise, and this makes spdlog's fmt so too.
target_compile_definitions(cuzk_server PRIVATE FMT_HEADER_ONLY)
# Optimising those libraries and Boost would double the time to compile them, and gain nothing.
set_source_files_properties(config.cc http_server.cc log.cc PROPERTIES COMPILE_OPTIONS -O0)
cuzk_test(server SOURCES access_test.cc config_test.cc server_test.cc status_json_test.cc
          timing_lines_test.cc USES cuzk_server)
