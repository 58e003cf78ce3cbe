# The wrapped symbol is that of find_cuda_cards.
add_executable(cuzk-without-a-card without_a_card.cc)
target_include_directories(cuzk-without-a-card PRIVATE "${PROJECT_SOURCE_DIR}/apps")
target_link_libraries(cuzk-without-a-card PRIVATE cuzk_commands)
target_link_options(cuzk-without-a-card PRIVATE LINKER:--wrap=_ZN4cuzk15find_cuda_cardsEv)

# Each function test_<name> in the scripts here is the test e2e.<name>.
file(GLOB files CONFIGURE_DEPENDS *.sh)
foreach(file IN LISTS files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} found REGEX "^test_[a-z0-9_]+\\(\\)")
  list(APPEND names ${found})
endforeach()
list(TRANSFORM names REPLACE "^test_([a-z0-9_]+).*" "\\1")
foreach(name IN LISTS names)
  add_test(NAME e2e.${name}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                   "${CMAKE_CURRENT_BINARY_DIR}/keys" ${name})
  set_tests_properties(e2e.${name} PROPERTIES SKIP_RETURN_CODE 77)
  if(name STREQUAL "generates_keys")
    set_tests_properties(e2e.${name} PROPERTIES FIXTURES_SETUP e2e_keys)
  else()
    set_tests_properties(e2e.${name} PROPERTIES FIXTURES_REQUIRED e2e_keys)
  endif()
endforeach()
# These wait for minutes, so they start first.
set_tests_properties(e2e.haproxy_holds_a_call_that_lasts_minutes
                     e2e.curio_loses_no_task_in_a_restart_with_a_minute_of_sealing_queued
                     PROPERTIES COST 1000)
# A handover must fit the seconds for which a client waits, so fewer tests run beside these.
set_tests_properties(e2e.a_restart_under_socket_activation_fails_no_call
                     e2e.curio_loses_no_call_in_restarts_with_a_short_queue PROPERTIES PROCESSORS 2)
