# The parts of the page are joined into one string literal.
foreach(file style.css elements.js live.js past.js page.html)
  string(MAKE_C_IDENTIFIER ${file} name)
  file(READ page/${file} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/observe/status_page.inc"
     CONTENT "R\"page(@page@)page\"\n" @ONLY)

include(Grpc)  # For Abseil, which is among gRPC's archives.
find_library(CUZK_SQLITE libsqlite3.a REQUIRED)

cuzk_layer(observe SOURCES activity.cc card_watch.cc event_log.cc
           history/failed_requests.cc history/history.cc history/history_file.cc
           history/history_format.cc history/history_query.cc history/job_record.cc
           history/record_maker.cc history/slowdowns.cc metrics.cc observer.cc
           readiness.cc snapshot.cc status_json.cc timing_lines.cc
           USES cuzk_engine "${CUZK_SQLITE}" static_grpc)
target_include_directories(cuzk_observe SYSTEM PUBLIC "${PROJECT_BINARY_DIR}/generated")
cuzk_test(observe SOURCES card_watch_test.cc history/history_file_test.cc history/history_test.cc
          history/slowdowns_test.cc snapshot_test.cc status_json_test.cc timing_lines_test.cc
          USES cuzk_grpc)
if(CUZK_TESTS)
  add_library(fake_nvml MODULE "${PROJECT_SOURCE_DIR}/tests/support/fake_nvml.cc")
  add_dependencies(observe_test fake_nvml)
  # The test finds it by name, beside its own program.
  set_target_properties(fake_nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endif()
