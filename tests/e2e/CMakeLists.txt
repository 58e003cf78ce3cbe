# Each function test_<name> in cases.sh is the test e2e.<name>.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cases.sh)
file(STRINGS cases.sh names REGEX "^test_[a-z0-9_]+\\(\\)")
list(TRANSFORM names REPLACE "^test_([a-z0-9_]+).*" "\\1")
foreach(name IN LISTS names)
  add_test(NAME e2e.${name}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                   "${CMAKE_CURRENT_BINARY_DIR}/keys" ${name})
  if(name STREQUAL "generates_keys")
    set_tests_properties(e2e.${name} PROPERTIES FIXTURES_SETUP e2e_keys)
  else()
    set_tests_properties(e2e.${name} PROPERTIES FIXTURES_REQUIRED e2e_keys)
  endif()
endforeach()
