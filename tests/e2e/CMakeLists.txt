# Each function test_<name> in these files is the test e2e.<name>.
foreach(file cases.sh curio.sh deploying.sh lotus.sh page.sh remembering.sh starting.sh surviving.sh
             venus.sh watching.sh)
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
