cuzk_layer(server SOURCES config.cc event_log.cc log.cc methods.cc metrics.cc server.cc
           socket_path.cc timing_lines.cc USES cuzk_api cuzk_engine)
# spdlog and toml++ are header-only unless told otherwise, and this makes spdlog's fmt so too.
target_compile_definitions(cuzk_server PRIVATE FMT_HEADER_ONLY)
# Optimising those libraries would double the time to compile them, and gain nothing.
set_source_files_properties(config.cc log.cc PROPERTIES COMPILE_OPTIONS -O0)
cuzk_test(server SOURCES config_test.cc server_test.cc timing_lines_test.cc USES cuzk_server)
